// Hello is the smallest Mortise plugin.
package main

import "github.com/mortise/mortise/sdk"

type input struct {
	Name string `json:"name" jsonschema:"Whom to greet"`
}

type result struct {
	Greeting string `json:"greeting"`
}

func greet(tx *sdk.Tx, in input) (result, error) {
	return result{Greeting: "Hello, " + in.Name + ", from " + tx.Caller().Username}, nil
}

func main() {
	sdk.Serve("hello", "1.0.0", sdk.Query("hello.greet.v1", "Greet somebody.", greet))
}
