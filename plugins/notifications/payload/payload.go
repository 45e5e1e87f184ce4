// Package payload reads what webhook senders post: Slack's and Mattermost's
// messages, Alertmanager's and Grafana's groups of alerts, and plain text.
//
// Senders cannot be changed and seldom read errors. So members that are unknown
// or of an unexpected shape are ignored, and any scalar stands for text. Only
// the members that are known come out, and never the payload itself.
package payload

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A Message is what a payload says. Nothing in it is limited in length, and its
// links are unchecked.
type Message struct {
	Title   string
	Summary string
	// Severity is info, success, warning, critical, or empty if it is not known.
	Severity string
	Source   string
	// Key is the same for the repeats and the resolution of one alert.
	Key string
	// State is firing, resolved, or empty if the message is not an alert.
	State   string
	Fields  []Pair
	Metrics []Pair
	Links   []Link
	Actions []Action
	// Firing tells apart the alerts of a group that are firing, by their labels.
	Firing []string
	// Notes are sentences that say what has been left out.
	Notes []string
}

// A Pair is a labelled value.
type Pair struct{ Label, Value string }

// A Link is a labelled address.
type Link struct{ Label, URL string }

const (
	firing   = "firing"
	resolved = "resolved"
)

// maxObjects bounds memory, and leaves room for some 30,000 alerts.
const maxObjects = 100_000

// ErrTooLarge refuses JSON that would take far more memory than its length.
var ErrTooLarge = fmt.Errorf("the JSON is over the limit of %d objects", maxObjects)

var (
	errEmpty   = errors.New("the body is empty; send text, or a sender's JSON")
	errNothing = errors.New("the JSON has nothing to show; it must be an object with text, blocks, " +
		"attachments or alerts, and a card goes to /api/v1/notifications")

	// opensJSON tells a list from text such as "[ERROR] disk full".
	opensJSON = regexp.MustCompile(`^(\{|\[\s*(\{|\]$))`)
	// opensTag matches text such as "{db-3} disk full".
	opensTag = regexp.MustCompile(`^\{[\w.-]+\}`)
	// pasted matches JSON under a code fence or lines of comment.
	pasted = regexp.MustCompile("(?s)^(?:(?:```|//)[^\n]*\n)+\\s*(\\{.*\\})\\s*(?:```)?$")
	// looseValue matches a string, even one that holds a line break, and the
	// numbers that Python writes and JSON lacks.
	looseValue   = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
	escapeBreaks = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "\x1b", `\u001b`)
)

// Read makes a message of a request's body. It goes by the content alone, since
// content types are often wrong. Its errors are for the sender.
func Read(body string) (Message, error) {
	body, err := unwrapForm(strings.TrimSpace(body))
	if err != nil {
		return Message{}, err
	}
	switch body = unquote(strings.TrimSpace(body)); {
	case body == "":
		return Message{}, errEmpty
	case !opensJSON.MatchString(body) || opensTag.MatchString(body):
		return readText(body)
	default:
		return readJSON(body)
	}
}

// readText does not show as text what is a payload in disguise.
func readText(body string) (Message, error) {
	if inner := pasted.FindStringSubmatch(body); inner != nil {
		if message, err := readJSON(inner[1]); err == nil {
			return message, nil
		}
	}
	return Message{Summary: withoutActionLines(clean(body))}, nil
}

func readJSON(body string) (Message, error) {
	root, err := parse(body)
	if err != nil {
		return Message{}, err
	}
	read := readSlack
	if root.Get("alerts.0.labels").Exists() || text(root, "groupKey") != "" {
		read = readAlerts
	}
	message := read(root)
	if message.Title == "" && message.Summary == "" {
		return Message{}, errNothing
	}
	return message, nil
}

// unquote is for clients that encode as JSON what is already a payload.
func unquote(body string) string {
	if strings.HasPrefix(body, `"`) && checkJSON(body) == nil {
		return strings.TrimSpace(gjson.Parse(body).Str)
	}
	return body
}

func parse(body string) (gjson.Result, error) {
	if strings.Count(body, "{") > maxObjects {
		return gjson.Result{}, ErrTooLarge
	}
	if err := checkJSON(body); err != nil {
		body = looseValue.ReplaceAllStringFunc(body, mend)
		if checkJSON(body) != nil {
			return gjson.Result{}, err
		}
	}
	return gjson.Parse(body), nil
}

// mend makes a JSON string of what a script wrote with no escaping.
func mend(value string) string {
	if value[0] != '"' {
		return `"` + value + `"`
	}
	return escapeBreaks.Replace(value)
}

func checkJSON(body string) error {
	var value jsontext.Value
	err := json.Unmarshal([]byte(body), &value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if syntax, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed {
		return fmt.Errorf("the body starts as JSON but is malformed at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	return err
}
