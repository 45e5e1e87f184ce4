// Package e2e tests the built binary from outside, as its users meet it. It is
// one package so that the binary is built once and servers can be shared.
package e2e

import (
	"os"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }
