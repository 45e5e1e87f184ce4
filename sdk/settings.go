package sdk

import (
	"context"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/internal/infer"
)

// A Configuration is the [Part] that [Settings] returns, and the handle that
// handlers read the settings through.
type Configuration[T any] struct{ value T }

// Settings declares what an operator can set: the fields of a struct, tagged as
// a tool's input is. An optional field that is not set keeps its value in
// defaults. One with the tag mortise:"secret" is never shown again once it is set.
//
// If T has a method Check() error, settings that fail it are refused.
func Settings[T any](defaults T) *Configuration[T] { return &Configuration[T]{value: defaults} }

// Get returns the settings, from the first call on. They never change while a
// process runs, since the core starts another for new ones.
func (c *Configuration[T]) Get() T { return c.value }

func (c *Configuration[T]) declare(d *declaration) {
	if d.configure != nil {
		d.mistake("settings: they are declared twice")
	}
	d.configure = c.set
	var err error
	if d.manifest.SettingsSchema, err = infer.Schema(reflect.TypeFor[T](), true); err == nil {
		d.manifest.SecretSettings, err = secretsOf(reflect.TypeFor[T]())
	}
	if err != nil {
		d.mistake("settings: %v", err)
	}
}

func (c *Configuration[T]) set(settings []byte) error {
	if err := json.Unmarshal(settings, &c.value, exactNumbers); err != nil {
		return explainMisfit(err)
	}
	if checked, ok := any(&c.value).(interface{ Check() error }); ok {
		return checked.Check()
	}
	return nil
}

// secretsOf returns the names of a struct's secret fields. The core hides whole
// settings, so a secret further down is a mistake: it would be shown.
func secretsOf(t reflect.Type) (names []string, err error) {
	fields, err := infer.Fields(t)
	for _, f := range fields {
		if f.Has("secret") {
			names = append(names, f.Name)
		} else if holdsSecret(f.Type) {
			return nil, fmt.Errorf("field %s holds a secret, so it must be tagged secret as a whole", f.Name)
		}
	}
	return names, err
}

func holdsSecret(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsSecret(t.Elem())
	case reflect.Struct:
		names, err := secretsOf(t)
		return len(names) > 0 || err != nil
	default:
		return false
	}
}

// Configured is a [Part] that returns further parts, such as tools that follow
// from the [Settings]. It runs once, when those have arrived, and has a few
// seconds. Its context ends when it returns. An error stops the plugin's start.
//
// The core pins the tools of an installed plugin, so only a bundled one can
// have tools that differ from one start to the next.
type Configured func(context.Context) ([]Part, error)

func (c Configured) declare(d *declaration) { d.configured = append(d.configured, c) }
