package call

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/sdk/wire"
)

// The limits on a result that holds content. A 5 MiB image fits, in base64.
const (
	maxContentItems  = 100
	maxContentResult = 8 << 20
)

// checkContent comes before the commit, so that a mutation whose result no
// client could take has no effect.
func (c *call) checkContent(result []byte) error {
	if !c.tool.Content {
		return nil
	}
	if len(result) > maxContentResult {
		return fault.New(fault.TooLarge, "the result would be over the limit of %d MiB", maxContentResult>>20)
	}
	items, err := readContent(result)
	if err != nil {
		return fmt.Errorf("plugin %s returned bad content: %w", c.tool.Plugin, err)
	}
	if len(items) > maxContentItems {
		return fault.New(fault.TooLarge, "the result would be over the limit of %d items of content", maxContentItems)
	}
	c.work.result.Content = items
	return nil
}

// recallContent reads the content of a result that is replayed. If an earlier
// version of the tool used the member for something else, it stays plain JSON.
func (c *call) recallContent() {
	if c.tool.Content {
		c.work.result.Content, _ = readContent(c.work.result.JSON)
	}
}

func readContent(result []byte) ([]wire.Content, error) {
	var shown struct {
		Content []wire.Content `json:"content"`
	}
	if err := json.Unmarshal(result, &shown); err != nil {
		return nil, err
	}
	for i, item := range shown.Content {
		if err := item.Check(); err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return shown.Content, nil
}
