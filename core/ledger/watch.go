package ledger

import (
	"context"
	"sync"
)

// Wait returns once a commit has touched something that the draft read, or with
// ctx's error. It holds no connection and does no work meanwhile.
func (d *Draft) Wait(ctx context.Context) error {
	bell := make(chan struct{}, 1)
	d.ledger.watchers.add(d.reads, bell)
	defer d.ledger.watchers.remove(d.reads, bell)
	if d.Stale() {
		return nil
	}
	select {
	case <-bell:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type watchers struct {
	mutex sync.Mutex
	bells map[Key]map[chan struct{}]struct{}
}

func (w *watchers) add(keys []Key, bell chan struct{}) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.bells == nil {
		w.bells = map[Key]map[chan struct{}]struct{}{}
	}
	for _, key := range keys {
		if w.bells[key] == nil {
			w.bells[key] = map[chan struct{}]struct{}{}
		}
		w.bells[key][bell] = struct{}{}
	}
}

func (w *watchers) remove(keys []Key, bell chan struct{}) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, key := range keys {
		if delete(w.bells[key], bell); len(w.bells[key]) == 0 {
			delete(w.bells, key)
		}
	}
}

func (w *watchers) wake(keys []Key) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, key := range keys {
		for bell := range w.bells[key] {
			select {
			case bell <- struct{}{}:
			default:
			}
		}
	}
}
