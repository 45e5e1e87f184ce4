package main

import (
	"fmt"
	"time"

	"github.com/mortise/mortise/sdk"
)

type queueInput struct {
	Channel   sdk.Scope `json:"channel"`
	Tool      string    `json:"tool"`
	Arguments any       `json:"arguments,omitzero"`
	At        time.Time `json:"at,omitzero"`
	Copies    int       `json:"copies,omitzero"`
}

func queue(tx *sdk.Tx, in queueInput) (last added, _ error) {
	for range max(in.Copies, 1) {
		last.ID = tx.QueueAt(in.At, sdk.FollowUp{Tool: in.Tool, Arguments: in.Arguments})
	}
	return last, nil
}

type countDownInput struct {
	Channel sdk.Scope `json:"channel"`
	From    int       `json:"from"`
}

func countDown(tx *sdk.Tx, in countDownInput) (done, error) {
	notes.Insert(tx, in.Channel, note{content: content{Text: fmt.Sprint(in.From)}})
	if in.From > 1 {
		tx.Queue(sdk.FollowUp{Tool: "courier.count_down.v1", Arguments: map[string]int{"from": in.From - 1}})
	}
	return done{}, nil
}

type deliverInput struct {
	ID     string `json:"id"`
	Target string `json:"target"`
	Body   any    `json:"body,omitzero"`
	Report bool   `json:"report,omitzero"`
}

type deliverResult struct {
	ID string `json:"id"`
	sdk.Report
}

func deliver(tx *sdk.Tx, in deliverInput) (deliverResult, error) {
	about := notes.Ref(in.ID)
	return deliverResult{ID: tx.Deliver(sdk.Delivery{
		Target: in.Target,
		Body:   in.Body,
		Sealed: map[string]sdk.SealedField{"secret": about.Sealed("secret"), "context": about.Sealed("context")},
		Then:   sdk.FollowUp{Tool: "courier.delivered.v1"},
		Report: in.Report,
	})}, nil
}

type deliveredInput struct {
	Channel sdk.Scope `json:"channel"`
}

func delivered(tx *sdk.Tx, in deliveredInput) (done, error) {
	receipt, _ := tx.Delivered()
	text := fmt.Sprintf("%s|%s|%s", receipt.Outcome, receipt.Response, receipt.Reason)
	notes.Insert(tx, in.Channel, note{content: content{Text: text}})
	return done{}, nil
}

type mailInput struct {
	Channel sdk.Scope `json:"channel"`
	To      string    `json:"to"`
	Subject string    `json:"subject,omitzero"`
	Text    string    `json:"text,omitzero"`
	About   string    `json:"about,omitzero" jsonschema:"A note's id"`
}

func mail(tx *sdk.Tx, in mailInput) (done, error) {
	tx.SendMail(sdk.Mail{To: in.To, Subject: in.Subject, Text: in.Text, About: notes.Ref(in.About)})
	return done{}, nil
}
