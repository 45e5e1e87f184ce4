package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

// secretMark is shown in place of a secret. Sent back, it leaves the secret as it is.
const secretMark = "(set)"

// settings are what an operator has filled in.
type settings struct {
	values schema.Arguments
	// secret names the values that are never shown. A value stays secret even
	// if a later manifest no longer says so.
	secret []string
}

type storedSettings struct {
	Values jsontext.Value `json:"values"`
	Secret []string       `json:"secret"`
}

func (s *settings) encode() ([]byte, error) {
	return json.Marshal(storedSettings{Values: s.values.JSON(), Secret: s.secret})
}

func (s *settings) decode(plain []byte) (err error) {
	var stored storedSettings
	if err := json.Unmarshal(plain, &stored); err != nil {
		return err
	}
	s.secret = stored.Secret
	s.values, err = schema.Parse(stored.Values)
	return err
}

// secrets names the values that are secret, by a manifest or from before.
func (s *settings) secrets(manifest *wire.Manifest) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.values)), func(name string) bool {
		return !slices.Contains(s.secret, name) && !slices.Contains(manifest.GetSecretSettings(), name)
	})
}

// shown returns the values, with a mark for each secret.
func (s *settings) shown(manifest *wire.Manifest) jsontext.Value {
	values := maps.Clone(s.values)
	for _, name := range s.secrets(manifest) {
		values[name] = secretMark
	}
	return values.JSON()
}

// change lays values over the settings, where nil removes one, and fits the
// whole to a manifest. What the manifest no longer declares is dropped, and
// what it requires may still be missing.
func (s *settings) change(changes schema.Arguments, manifest *wire.Manifest) error {
	form, err := formOf(manifest)
	if err != nil {
		return err
	}
	values := schema.Arguments{}
	for name, value := range s.values {
		if form.Has(name) {
			values[name] = value
		}
	}
	for name, value := range changes {
		if slices.Contains(manifest.SecretSettings, name) && form.TypeOf(name) != "string" {
			value = overlay(values[name], value)
		}
		if value != secretMark || !slices.Contains(s.secrets(manifest), name) {
			values[name] = value
		}
		if value == nil && form.Has(name) {
			delete(values, name)
		}
	}
	if err := accept(form, values); err != nil {
		return fault.New(fault.InvalidArgument, "the settings of %s: %s", manifest.Name, fault.From(err).Message)
	}
	s.values = values
	s.secret = s.secrets(manifest)
	return nil
}

// overlay changes a secret object member by member, where nil removes one, since
// nobody can read the others in order to send them again. A command line sends
// the object as text. Any other value is returned as it is.
func overlay(stored, value any) any {
	changes, isObject := value.(map[string]any)
	if text, isText := value.(string); isText && strings.HasPrefix(strings.TrimSpace(text), "{") {
		parsed, err := schema.Parse([]byte(text))
		changes, isObject = parsed, err == nil
	}
	if !isObject {
		return value
	}
	members, _ := stored.(map[string]any)
	merged := map[string]any{}
	maps.Copy(merged, members)
	maps.Copy(merged, changes)
	maps.DeleteFunc(merged, func(_ string, value any) bool { return value == nil })
	return merged
}

// accept coerces and checks values, but does not insist on the required ones.
func accept(form *schema.Schema, values schema.Arguments) error {
	lenient, err := form.Opened()
	if err == nil {
		lenient, err = lenient.Closed()
	}
	if err != nil {
		return err
	}
	return lenient.Accept(values)
}

// formOf returns the schema of a plugin's settings.
func formOf(manifest *wire.Manifest) (*schema.Schema, error) {
	raw := manifest.SettingsSchema
	if len(raw) == 0 {
		raw = []byte(`{"type":"object"}`)
	}
	form, err := schema.Compile(raw)
	if err != nil {
		return nil, fmt.Errorf("its settings schema: %w", err)
	}
	for _, name := range manifest.SecretSettings {
		if !form.Has(name) {
			return nil, fmt.Errorf("its secret setting %.40q is not in its settings schema", name)
		}
	}
	return form, nil
}

// missing names the required settings that have no value.
func (s *settings) missing(manifest *wire.Manifest) []string {
	var form struct {
		Required []string `json:"required"`
	}
	_ = json.Unmarshal(manifest.SettingsSchema, &form) // formOf is what refuses a bad schema.
	return slices.DeleteFunc(form.Required, func(name string) bool { return s.values[name] != nil })
}

// undeclared names the values that a change under a manifest would drop.
func (s *settings) undeclared(manifest *wire.Manifest) []string {
	form, err := formOf(manifest)
	if err != nil {
		return nil // No change is made under such a manifest.
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.values)), form.Has)
}

// A waitingError says that a plugin cannot start until it has been configured.
type waitingError struct{ missing []string }

func (e *waitingError) Error() string {
	return "it needs a value for the settings: " + strings.Join(e.missing, ", ")
}
