package host

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/go-plugin"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

const (
	// probeInterval is the time from one health check to the next.
	probeInterval = 2 * time.Second
	// idlePatience is how long a plugin may be silent while it does nothing.
	idlePatience = 3 * time.Second
	// busyPatience is how long it may be silent while it works or waits its turn.
	busyPatience = 30 * time.Second
	// patienceStep is the unit in which silence is counted. Counting steps, and
	// not reading the clock, leaves out time when the core itself did not run.
	patienceStep = 250 * time.Millisecond
)

// watch returns when the process's life ends, and ends it if it freezes.
func (in *instance) watch() {
	for {
		select {
		case <-in.process.life.Done():
			return
		case <-time.After(probeInterval):
		}
		if err := in.awaitSignOfLife(); err != nil {
			in.process.kill(err)
		}
	}
}

// awaitSignOfLife sends a health check and waits for its answer, or for any
// other message. It returns an error once its patience runs out.
func (in *instance) awaitSignOfLife() error {
	ctx, cancel := context.WithCancel(in.process.life)
	defer cancel()
	heard := in.heard.Load()
	answer := make(chan error, 1)
	go func() { answer <- in.probe(ctx) }()

	var silent, idle time.Duration
	var refusal error
	for idle < idlePatience && silent < busyPatience {
		select {
		case <-ctx.Done():
			return nil
		case refusal = <-answer:
			if refusal == nil {
				return nil
			}
		case <-time.After(patienceStep):
			if in.heard.Load() != heard {
				return nil
			}
			silent += patienceStep
			if !in.process.group().Busy() {
				idle += patienceStep
			}
		}
	}
	if refusal != nil {
		return fmt.Errorf("it failed a health check and was killed: %w", refusal)
	}
	return fmt.Errorf("it answered nothing for %s and was killed", silent)
}

func (in *instance) probe(ctx context.Context) error {
	request := &health.HealthCheckRequest{Service: plugin.GRPCServiceName}
	response, err := health.NewHealthClient(in.conn).Check(ctx, request)
	if err != nil {
		return err
	}
	if response.GetStatus() != health.HealthCheckResponse_SERVING {
		return fmt.Errorf("its status is %s", response.GetStatus())
	}
	return nil
}
