package plugins_test

import (
	"testing"

	"github.com/mortise/mortise/plugins"
)

func TestBundledPluginsDeclareNoMistakes(t *testing.T) {
	for _, plugin := range plugins.Bundled() {
		if err := plugin.Check(); err != nil {
			t.Error(err)
		}
	}
}
