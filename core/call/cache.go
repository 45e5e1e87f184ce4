package call

import (
	"sync"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/ledger"
)

const (
	// answerLifetime bounds the harm of a handler that reads the clock unseen.
	answerLifetime = 5 * time.Second
	// generationBytes bounds each of the cache's two generations.
	generationBytes = 8 << 20
	// answerOverhead stands for an entry's key and bookkeeping.
	answerOverhead = 512
)

// A question is all that a query's answer depends on, apart from what it reads.
// A tool's pointer is new whenever the plugins change.
type question struct {
	principalID string
	clientID    string
	viewer      access.Viewer
	tool        *catalog.Tool
	arguments   string
}

type cachedAnswer struct {
	result   Result
	caughtUp bool
	basis    ledger.Basis
	expires  time.Time
}

// answers keeps queries' results until a commit touches what they read. When
// the newer generation is full or old, the older one is dropped.
type answers struct {
	mutex        sync.RWMutex
	newer, older map[question]*cachedAnswer
	bytes        int
	turned       time.Time
}

// recall answers a query from the cache, if nothing that it read has changed.
func (c *call) recall() bool {
	if c.tool.Mutates || c.tool.External || c.Caller.Credential.ScopeID != "" {
		return false
	}
	w := c.work
	w.firstRead = w.Draft.Mark()
	w.question = &question{
		principalID: w.Caller.Principal.ID,
		clientID:    w.Caller.Credential.ClientID,
		viewer:      access.ViewerOf(w.Caller),
		tool:        c.tool,
		arguments:   string(c.Arguments.JSON()),
	}
	answer := c.answers.get(*w.question)
	if answer == nil || w.Draft.Now.After(answer.expires) || !w.Draft.Rely(answer.basis) {
		c.metrics.CacheMisses.Inc()
		return false
	}
	c.metrics.CacheHits.Inc()
	w.result, w.caughtUp = answer.result, answer.caughtUp
	return true
}

// remember caches a query's answer, unless it rests on something without a key.
func (c *call) remember() {
	w := c.work
	w.caughtUp = w.Records.CaughtUp()
	if w.question != nil && !w.Draft.Volatile {
		c.answers.put(*w.question, &cachedAnswer{
			result:   w.result,
			caughtUp: w.caughtUp,
			basis:    w.Draft.BasisFrom(w.firstRead),
			expires:  w.Draft.Now.Add(answerLifetime),
		})
	}
}

func (a *answers) get(q question) *cachedAnswer {
	a.mutex.RLock()
	defer a.mutex.RUnlock()
	if answer := a.newer[q]; answer != nil {
		return answer
	}
	return a.older[q]
}

func (a *answers) put(q question, answer *cachedAnswer) {
	size := answerOverhead + len(q.arguments) + answer.result.size() + answer.basis.Size()
	if size > generationBytes/8 {
		return
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.bytes += size; a.bytes > generationBytes || time.Since(a.turned) > answerLifetime {
		a.older, a.newer = a.newer, map[question]*cachedAnswer{}
		a.bytes, a.turned = size, time.Now()
	}
	a.newer[q] = answer
}

// size counts a result with content twice, since its items are held decoded too.
func (r Result) size() int { return len(r.JSON) * (1 + min(len(r.Content), 1)) }
