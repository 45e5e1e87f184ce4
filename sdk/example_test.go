package sdk_test

import (
	"fmt"
	"net/http"
	"time"

	"github.com/mortise/mortise/sdk"
)

// A plugin's main function passes these parts to [sdk.Serve]. Check finds their
// mistakes with no server.
func Example() {
	type note struct {
		sdk.Record
		Text string `json:"text" mortise:"search"`
	}
	notes := sdk.Collection[note]("notes", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"))

	type input struct {
		Channel sdk.Scope `json:"channel"`
		Text    string    `json:"text" jsonschema:"What to remember" mortise:"max=2000"`
	}
	add := func(tx *sdk.Tx, in input) (*note, error) {
		return notes.Insert(tx, in.Channel, note{Text: in.Text}), nil
	}

	plugin := sdk.New("notes", "1.0.0", notes, sdk.Mutation("notes.add.v1", "Keep a note.", add))
	fmt.Println(plugin.Check())
	// Output: <nil>
}

func ExampleExternal() {
	type config struct {
		URL   string `json:"url"`
		Token string `json:"token" mortise:"secret"`
	}
	settings := sdk.Settings(config{})

	deploy := func(tx *sdk.Tx, _ struct{}) (done struct{}, err error) {
		request, err := http.NewRequestWithContext(tx.Context(), http.MethodPost, settings.Get().URL, nil)
		if err != nil {
			return done, sdk.NothingHappened(err)
		}
		request.Header.Set("Authorization", "Bearer "+settings.Get().Token)
		request.Header.Set("Idempotency-Key", tx.ExternalKey())
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return done, err // The request may have arrived, so the outcome is unknown.
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return done, sdk.Errorf(sdk.Unavailable, "the deployer answered %d", response.StatusCode)
		}
		return done, nil
	}

	plugin := sdk.New("deploy", "1.0.0", settings, sdk.Sandbox{Network: true},
		sdk.Mutation("deploy.start.v1", "Deploy the main branch.", deploy, sdk.External()))
	fmt.Println(plugin.Check())
	// Output: <nil>
}

func ExampleEvery() {
	sweep := func(*sdk.Tx, struct{}) (struct{}, error) { return struct{}{}, nil }
	hourly := sdk.Every(time.Hour)

	fmt.Println(sdk.New("tidy", "1.0.0", sdk.Mutation("tidy.sweep.v1", "Sweep.", sweep, hourly)).Check())
	fmt.Println(sdk.New("tidy", "1.0.0", sdk.Query("tidy.sweep.v1", "Sweep.", sweep, hourly)).Check())
	// Output:
	// <nil>
	// plugin tidy: tool tidy.sweep.v1: only a mutation can be scheduled
}

func ExampleNothingHappened() {
	err := sdk.NothingHappened(sdk.Errorf(sdk.Conflict, "a deployment is running; try again later"))
	fmt.Println(sdk.Is(err, sdk.Conflict), err)
	// Output: true a deployment is running; try again later
}

func ExampleInvalid() {
	err := sdk.Invalid("due", "must be after %d", 2030)
	fmt.Println(sdk.Is(err, sdk.InvalidArgument), err)
	// Output: true due: must be after 2030
}
