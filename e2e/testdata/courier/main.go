// Courier is a plugin for testing waiting and the outbox. It passes on what it
// is asked to and checks nothing, so every refusal is the core's.
package main

import "github.com/mortise/mortise/sdk"

func main() {
	sdk.Serve("courier", "1.0.0", notes, sdk.Needs("messages"), sdk.Sandbox{Directory: true},
		sdk.Mutation("courier.add.v1", "Add a note.", add),
		sdk.Mutation("courier.edit.v1", "Change a note.", edit, sdk.ByRecord(notes, "id")),
		sdk.Query("courier.watch.v1", "Follow changes to notes.", watch, sdk.Feed()),
		sdk.Mutation("courier.queue.v1", "Queue follow-ups.", queue),
		sdk.Mutation("courier.count_down.v1", "Add a note, and queue the next.", countDown, sdk.ForFollowUps),
		sdk.Mutation("courier.deliver.v1", "Send a note's secrets to a target.", deliver, sdk.ByRecord(notes, "id")),
		sdk.Mutation("courier.delivered.v1", "Note a delivery's outcome.", delivered, sdk.ForFollowUps),
		sdk.Mutation("courier.mail.v1", "Send a mail.", mail),
	)
}

// done is the result of a tool that has nothing to tell.
type done struct{}
