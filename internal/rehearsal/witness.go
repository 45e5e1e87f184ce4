package rehearsal

import (
	"net/http"
	"net/url"
	"os"
	"sync/atomic"

	"github.com/mortise/mortise/internal/filetree"
)

// A witness sees two kinds of side effect: requests through Go's default HTTP
// transport, and changes to the plugin's directory.
type witness struct {
	requests atomic.Int64
	// An external call may have such effects, so it excuses the calls that it overlaps.
	externalBegan, externalEnded atomic.Int64
}

// traces are what a witness has seen up to some moment.
type traces struct {
	externalEnded int64
	requests      int64
	files         string
}

func newWitness() *witness {
	w := &witness{}
	// A transport asks for the proxy of each request. Wrapping the transport
	// itself would break the plugins that assert its type.
	if transport, ok := http.DefaultTransport.(*http.Transport); ok {
		proxy := transport.Proxy
		transport.Proxy = func(request *http.Request) (*url.URL, error) {
			w.requests.Add(1)
			if proxy == nil {
				return nil, nil
			}
			return proxy(request)
		}
	}
	return w
}

func (w *witness) look() traces {
	return traces{
		externalEnded: w.externalEnded.Load(),
		requests:      w.requests.Load(),
		files:         filetree.State(os.Getenv("MORTISE_PLUGIN_DIR"), func(string) bool { return true }),
	}
}

// since describes a side effect that came after the given traces, if one did.
func (w *witness) since(before traces) string {
	const advice = "; declare it with sdk.External"
	switch now := w.look(); {
	case w.externalBegan.Load() != before.externalEnded:
		return ""
	case now.requests != before.requests:
		return "it made an HTTP request" + advice
	case now.files != before.files:
		return "it changed the plugin's directory" + advice
	default:
		return ""
	}
}
