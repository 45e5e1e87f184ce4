package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/plugins/bridge"
)

func askForReview(api *client, prefix string) (jsontext.Value, error) {
	return api.send(http.MethodPost, toolRoute(bridge.ReviewTool), map[string]string{"prefix": prefix})
}

// reviewServer fails if the server cannot be reached.
func reviewServer(api *client, prefix string) (bridge.ServerReview, error) {
	review, err := decode[bridge.Review](askForReview(api, prefix))
	if err != nil {
		return bridge.ServerReview{}, err
	}
	for _, server := range review.Servers {
		if server.Prefix == prefix && server.Error != "" {
			return server, fmt.Errorf("%s cannot be reached: %s", prefix, server.Error)
		} else if server.Prefix == prefix {
			return server, nil
		}
	}
	return bridge.ServerReview{}, fmt.Errorf("no server is mounted as %.40q", prefix)
}

// changesOf returns the tools that wait to be accepted.
func changesOf(tools []bridge.ToolReview) []bridge.ToolReview {
	return slices.DeleteFunc(slices.Clone(tools), func(tool bridge.ToolReview) bool {
		return tool.State == bridge.Mounted || tool.State == bridge.Unusable
	})
}

// digestOf ties an acceptance to the very changes that a review showed.
func digestOf(changes []bridge.ToolReview) string {
	hash := sha256.New()
	for _, tool := range changes {
		offered := jsontext.Value(tool.Offered)
		_ = offered.Canonicalize(jsontext.CanonicalizeRawInts(false)) // A tool that is gone has none.
		_, _ = fmt.Fprintf(hash, "%s %s\n", tool.Short, []byte(offered))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

type bridgeReviewCommand struct {
	Prefix string `arg:"" optional:"" help:"One server; by default all."`
}

func (c *bridgeReviewCommand) Run(api *client, out *printer) error {
	answer, err := askForReview(api, c.Prefix)
	return show(out, answer, err, func(review bridge.Review) {
		var rows [][]string
		for _, server := range review.Servers {
			if server.Error != "" {
				rows = append(rows, []string{server.Prefix + ".*", "", "", "unreachable", server.Error})
			}
			for _, tool := range server.Tools {
				rows = append(rows, []string{
					tool.Name, tool.Upstream, yesNo(tool.ReadOnly), string(tool.State), tool.Reason,
				})
			}
		}
		out.table([]string{"TOOL", "UPSTREAM", "READ-ONLY", "STATE", "REASON"}, rows, "There are no tools to mount.")
		for _, server := range review.Servers {
			showChanges(out, server.Prefix, changesOf(server.Tools))
		}
	})
}

func showChanges(out *printer, prefix string, changes []bridge.ToolReview) {
	if len(changes) == 0 {
		return
	}
	for _, tool := range changes {
		showList(out, fmt.Sprintf("%s is %s", tool.Name, tool.State), differences(tool.Pinned, tool.Offered))
	}
	out.section("To accept this", fmt.Sprintf("mortise bridge accept %s %s", prefix, digestOf(changes)))
}

// differences gives the members of two definitions that are not the same.
func differences(pinned, offered string) (lines []string) {
	var before, after map[string]jsontext.Value
	// A definition that is absent has no members.
	_, _ = json.Unmarshal([]byte(pinned), &before), json.Unmarshal([]byte(offered), &after)
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		was, is := string(before[name]), string(after[name])
		if was != is && was != "" {
			lines = append(lines, "- "+name+": "+was)
		}
		if was != is && is != "" {
			lines = append(lines, "+ "+name+": "+is)
		}
	}
	return lines
}

type bridgeAcceptCommand struct {
	Prefix string   `arg:"" help:"The server's prefix."`
	Digest string   `arg:"" help:"From mortise bridge review."`
	Only   []string `placeholder:"TOOL" help:"Accept only these, by their versioned names."`
}

func (c *bridgeAcceptCommand) Run(api *client, out *printer) error {
	server, err := reviewServer(api, c.Prefix)
	if err != nil {
		return err
	}
	changes := changesOf(server.Tools)
	if c.Digest != digestOf(changes) {
		return fmt.Errorf("that is not what %s offers now; run mortise bridge review %[1]s again", c.Prefix)
	}
	var chosen []bridge.ToolReview
	for _, name := range c.Only {
		i := slices.IndexFunc(changes, func(tool bridge.ToolReview) bool { return tool.Name == name })
		if i < 0 {
			return fmt.Errorf("%.80q is not among the changes", name)
		}
		chosen = append(chosen, changes[i])
	}
	if chosen != nil {
		changes = chosen
	}
	if err := pin(api, c.Prefix, changes); err != nil {
		return err
	}
	return (&bridgeReviewCommand{Prefix: c.Prefix}).Run(api, out)
}

// pin stores the definitions that are offered, and forgets the tools that are gone.
func pin(api *client, prefix string, tools []bridge.ToolReview) error {
	state, err := readBridge(api)
	if err != nil {
		return err
	}
	pins := state.Settings.Pins[prefix]
	for _, tool := range changesOf(tools) {
		if tool.State == bridge.Gone {
			delete(pins, tool.Short)
		} else {
			pins = with(pins, tool.Short, tool.Offered)
		}
	}
	return changeBridge(api, bridgeChange{Pins: with(state.Settings.Pins, prefix, pins)}, fleet.Grants{})
}
