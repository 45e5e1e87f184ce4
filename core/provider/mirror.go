package provider

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/mortise/mortise/core/fault"
)

const (
	// freshFor bounds how long a withdrawn key works, and usableFor how long it
	// does while the provider cannot be asked.
	freshFor  = 5 * time.Minute
	usableFor = 24 * time.Hour

	// Signatures that no key explains cause a few downloads at once, and then
	// one in each interval.
	doubtBurst    = 2
	doubtInterval = 10 * time.Second

	// patience is how long from its start anybody waits for a download.
	patience = 2 * time.Second

	shortestBackOff = time.Second
	longestBackOff  = 30 * time.Second
)

var errDown = fault.New(fault.Unavailable, "the identity provider cannot be reached just now; try again shortly")

// A mirror keeps the provider's latest publication, with at most one download
// under way.
type mirror struct {
	download func(context.Context) (*publication, error)
	now      func() time.Time
	log      hclog.Logger
	latest   atomic.Pointer[publication]
	doubts   *rate.Limiter

	mutex sync.Mutex
	// awaited is set during a download, and ends with it or with our patience.
	awaited context.Context
	// backOff is zero unless the last download failed.
	backOff time.Duration
	retryAt time.Time
}

func newMirror(download func(context.Context) (*publication, error), now func() time.Time, log hclog.Logger) *mirror {
	return &mirror{
		download: download,
		now:      now,
		log:      log,
		doubts:   rate.NewLimiter(rate.Every(doubtInterval), doubtBurst),
	}
}

// current returns a fresh publication or, while the provider is down, a usable one.
func (m *mirror) current(ctx context.Context) (*publication, error) {
	if fresh := m.within(freshFor); fresh != nil {
		return fresh, nil
	}
	awaited, failing := m.refresh(func() bool { return m.within(freshFor) == nil })
	if !failing || m.within(usableFor) == nil {
		wait(ctx, awaited)
	}
	if usable := m.within(usableFor); usable != nil {
		return usable, nil
	}
	return nil, errDown
}

// after returns a later publication than one that did not explain a signature.
// It returns nil if the provider was asked too recently to be asked again.
func (m *mirror) after(ctx context.Context, doubted *publication) (*publication, error) {
	awaited, failing := m.refresh(func() bool { return m.latest.Load() == doubted && m.doubts.AllowN(m.now(), 1) })
	wait(ctx, awaited)
	switch latest := m.latest.Load(); {
	case latest != doubted:
		return latest, nil
	case failing || awaited != nil:
		return nil, errDown
	}
	return nil, nil
}

func (m *mirror) within(age time.Duration) *publication {
	if latest := m.latest.Load(); latest != nil && m.now().Sub(latest.fetched) < age {
		return latest
	}
	return nil
}

// refresh starts a download if one may start and is wanted. It returns the
// download under way, if any, and whether the one before failed.
func (m *mirror) refresh(wanted func() bool) (awaited context.Context, failing bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.awaited == nil && !m.now().Before(m.retryAt) && wanted() {
		var done context.CancelFunc
		m.awaited, done = context.WithTimeout(context.Background(), patience)
		go func() {
			defer done()
			// The download serves everybody, so no caller's hanging up ends it.
			m.settle(m.download(context.Background()))
		}()
	}
	return m.awaited, m.backOff > 0
}

func (m *mirror) settle(downloaded *publication, err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.awaited = nil
	if err == nil {
		m.latest.Store(downloaded)
		m.backOff = 0
		return
	}
	m.backOff = min(max(2*m.backOff, shortestBackOff), longestBackOff)
	m.retryAt = m.now().Add(m.backOff)
	m.log.Warn("the identity provider cannot be read", "cause", fmt.Sprintf("%.300s", err), "back_off", m.backOff)
}

func wait(ctx, awaited context.Context) {
	if awaited == nil {
		return
	}
	select {
	case <-ctx.Done():
	case <-awaited.Done():
	}
}
