package fleet

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"
)

// shortestSecret keeps a word such as "on" from being blanked everywhere.
const shortestSecret = 6

// A censor blanks secret settings in what plugins print, on its way to the log
// or into a status. It guards against a careless plugin, not a hostile one.
type censor struct {
	log hclog.Logger

	mutex sync.RWMutex
	// secrets has the longest first, so that none is left in part.
	secrets []string
}

func newCensor(log hclog.Logger) *censor { return &censor{log: log} }

// learn notes each text within a secret value.
func (c *censor) learn(value any) {
	switch value := value.(type) {
	case string:
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			quoted := strconv.Quote(line)
			c.add(line)
			c.add(quoted[1 : len(quoted)-1])
			c.add(url.QueryEscape(line))
		}
	case []any:
		for _, item := range value {
			c.learn(item)
		}
	case map[string]any:
		for _, item := range value {
			c.learn(item)
		}
	case fmt.Stringer:
		c.add(value.String())
	}
}

func (c *censor) add(secret string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(secret) >= shortestSecret && !slices.Contains(c.secrets, secret) {
		c.secrets = append(c.secrets, secret)
		slices.SortFunc(c.secrets, func(a, b string) int { return len(b) - len(a) })
	}
}

func (c *censor) blank(text string) string {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	for _, secret := range c.secrets {
		text = strings.ReplaceAll(text, secret, "(secret)")
	}
	return text
}

// logger returns a logger whose entries pass the censor.
func (c *censor) logger() hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: c.log.GetLevel()})
	logger.RegisterSink(c)
	return logger
}

// Accept implements hclog.SinkAdapter.
func (c *censor) Accept(_ string, level hclog.Level, message string, fields ...any) {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if text := fmt.Sprint(field); c.blank(text) != text {
			fields[i] = c.blank(text)
		}
	}
	c.log.Log(level, c.blank(message), fields...)
}
