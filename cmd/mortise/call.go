package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/console/connect"
	"github.com/mortise/mortise/core/fault"
)

type callCommand struct {
	Tool      string `arg:"" help:"The tool, by either of its names."`
	Arguments string `arg:"" name:"json" default:"{}" help:"Its arguments as a JSON object, or - to read them from standard input."`
	Key       string `help:"The idempotency key of a mutation. Default: the one in the arguments, or else a new one."`
}

func (c *callCommand) Run(api *client, out *printer) error {
	arguments, err := c.readArguments()
	if err != nil {
		return err
	}
	if arguments.Kind() != '{' {
		return errors.New(`the arguments must be a JSON object, such as '{"channel":"ops"}'`)
	}
	var given struct {
		Key any `json:"idempotency_key"`
	}
	if err := json.Unmarshal(arguments, &given); err != nil {
		return fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	// The server ignores the key's header for a tool that changes nothing.
	api.idempotencyKey = c.Key
	if given.Key == nil {
		api.idempotencyKey = cmp.Or(c.Key, rand.Text())
	}

	result, err := api.send(http.MethodPost, toolRoute(c.Tool), arguments)
	if api.idempotencyKey != "" && (errors.Is(err, errNoAnswer) || fault.Is(err, fault.Unavailable)) {
		return fmt.Errorf("%w; to try again with no second effect, add %s",
			err, connect.Command("--key", api.idempotencyKey))
	}
	if api.idempotencyKey != "" && fault.Is(err, fault.ApprovalPending) {
		return fmt.Errorf("%w; once it is approved, add %s", err, connect.Command("--key", api.idempotencyKey))
	}
	if err != nil {
		return err
	}
	return out.value(result)
}

func (c *callCommand) readArguments() (jsontext.Value, error) {
	if c.Arguments != "-" {
		return jsontext.Value(c.Arguments), nil
	}
	arguments, err := io.ReadAll(os.Stdin)
	if err != nil {
		return nil, fmt.Errorf("read the arguments: %w", err)
	}
	return arguments, nil
}
