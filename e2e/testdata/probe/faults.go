package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/mortise/mortise/sdk"
)

var faultParts = []sdk.Part{
	// Gates lie in this directory.
	sdk.Sandbox{Directory: true},
	sdk.Mutation("probe.fail.v1", "Stage an item, then fail.", fail, sdk.In("org"), sdk.Role("member")),
	sdk.Mutation("probe.stall.v1", "Stage an item, and succeed too late.", stall,
		sdk.In("org"), sdk.Role("member"), sdk.Timeout(time.Second)),
	// The probe asks for no permission, so not even an administrator gets these.
	sdk.Query("probe.ledger.v1", "Read the ledger.", readLedger),
	sdk.Mutation("probe.create_person.v1", "Create a person.", createPerson),
}

// A gate lets a test hold a handler after its reads and before its commit.
type gate struct {
	// Gate is a directory. The handler creates "reached" there, and waits for "open".
	Gate string `json:"gate,omitzero"`
}

func (g gate) pass(tx *sdk.Tx) error {
	if g.Gate == "" {
		return nil
	}
	if err := os.WriteFile(filepath.Join(g.Gate, "reached"), nil, 0o600); err != nil {
		return err
	}
	for {
		if _, err := os.Stat(filepath.Join(g.Gate, "open")); err == nil {
			return nil
		}
		select {
		case <-tx.Context().Done():
			return tx.Context().Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}

type failInput struct {
	inOrg
	How string `json:"how" mortise:"enum=refuse|error|panic"`
}

func fail(tx *sdk.Tx, in failInput) (done, error) {
	items.Insert(tx, in.Org, item{content: content{Title: "staged before a failure"}})
	switch in.How {
	case "refuse":
		return done{}, sdk.Errorf(sdk.Conflict, "the probe refuses")
	case "panic":
		panic("a private detail")
	default:
		return done{}, errors.New("a private detail")
	}
}

func stall(tx *sdk.Tx, in inOrg) (done, error) {
	items.Insert(tx, in.Org, item{content: content{Title: "staged before the deadline"}})
	<-tx.Context().Done()
	return done{}, nil
}

func readLedger(tx *sdk.Tx, _ struct{}) (sdk.Page[sdk.Entry], error) {
	return tx.Entries(sdk.EntryFilter{}, sdk.Backward{})
}

type personInput struct {
	Username string `json:"username"`
}

func createPerson(tx *sdk.Tx, in personInput) (done, error) {
	tx.CreatePerson(in.Username, "", "")
	return done{}, nil
}
