package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A server's live heap is small and its garbage plentiful, so at the
	// default of 100 the collector runs almost without pause under load.
	collectorPercent = 400

	startingPeriod = 500 * time.Millisecond
	quietPeriod    = 2 * time.Second
	// quietBytes is the most that a process at rest allocates in a period.
	quietBytes = 1 << 20
	// spareBytes is the least garbage that is worth a collection of its own.
	spareBytes = 2 << 20
)

// tuneCollector trades memory for speed while the process is busy, unless the
// operator has made that choice with GOGC.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(collectorPercent)
	go releaseWhenQuiet()
}

// releaseWhenQuiet hands the spare heap back to the system once after each
// spell of work. The runtime would keep all of it, up to its next goal.
func releaseWhenQuiet() {
	// Starting is such a spell, and in a plugin often the only one for a long time.
	time.Sleep(startingPeriod)
	debug.FreeOSMemory()

	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTick, atLastRelease uint64
	for range time.Tick(quietPeriod) {
		metrics.Read(allocated)
		total := allocated[0].Value.Uint64()
		if total-atLastTick < quietBytes && total-atLastRelease > spareBytes {
			debug.FreeOSMemory()
			atLastRelease = total
		}
		atLastTick = total
	}
}
