// Poller is a Mortise plugin that wraps a status API. It asks that API for its
// open incidents at intervals, and raises a notification for each new one.
package main

import (
	"fmt"
	"time"

	"github.com/mortise/mortise/sdk"
)

// A sighting remembers that an incident has been raised in a channel.
type sighting struct {
	sdk.Record
	Incident string `json:"incident"`
}

var sightings = sdk.Collection[sighting]("sightings",
	sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"), sdk.Unique("incident", "incident"))

type pollInput struct {
	Channel sdk.Scope `json:"channel"`
}

type pollResult struct {
	Raised int `json:"raised" jsonschema:"How many incidents were new"`
}

// mostAtOnce keeps a poll within the writes of one call. The next takes the rest.
const mostAtOnce = 100

func poll(tx *sdk.Tx, in pollInput) (result pollResult, err error) {
	// Reading the API changes nothing there, so no failure here spends the key.
	defer func() { err = sdk.NothingHappened(err) }()

	open, err := fetchIncidents(tx)
	if err != nil {
		return result, err
	}
	for _, incident := range open {
		seen, err := sightings.Key(in.Channel, "incident", incident.ID).Lookup(tx)
		if err != nil {
			return result, err
		}
		if seen == nil && result.Raised < mostAtOnce {
			raise(tx, in.Channel, incident)
			result.Raised++
		}
	}
	return result, nil
}

type card struct {
	Title    string `json:"title"`
	Severity string `json:"severity"`
	Source   string `json:"source"`
}

type publishInput struct {
	State string `json:"state"`
	Card  card   `json:"card"`
}

// raise stages two writes that commit together, so an incident is neither lost
// nor raised twice.
func raise(tx *sdk.Tx, channel sdk.Scope, incident incident) {
	sightings.Insert(tx, channel, sighting{Incident: incident.ID})
	tx.Queue(sdk.FollowUp{
		Tool: "notifications.publish.v1",
		Arguments: publishInput{
			State: "firing",
			Card:  card{Title: fmt.Sprintf("%.500s", incident.Title), Severity: "warning", Source: "poller"},
		},
	})
	tx.Log().Info("raising an incident", "incident", incident.ID)
}

func list(tx *sdk.Tx, _ struct{}) (incidentList, error) {
	open, err := fetchIncidents(tx)
	return incidentList{Incidents: open}, err
}

func main() {
	sdk.Serve("poller", "1.0.0",
		sdk.About("Raises a notification for each new incident of a status API."),
		sdk.Needs("notifications"), sdk.Sandbox{Network: true}, settings, sightings,
		sdk.Query("poller.incidents.v1", "List the incidents that are open now.", list, sdk.External()),
		sdk.Mutation("poller.poll.v1", "Raise a notification for each new incident.", poll,
			sdk.External(), sdk.Every(time.Minute)),
	)
}
