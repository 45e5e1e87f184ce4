package console

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"net/http"

	"github.com/go-chi/chi/v5"
)

const assetsPath = "/assets/"

//go:embed assets
var assets embed.FS

// assetURL returns an address that changes with the file's contents, so that a
// browser may keep what it finds there for good.
func (c *console) assetURL(name string) (string, error) {
	contents, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(contents)
	return c.site.Path(assetsPath+name) + "?v=" + hex.EncodeToString(sum[:6]), nil
}

func (c *console) serveAsset(w http.ResponseWriter, r *http.Request) {
	// ServeFileFS drops this header when it answers with an error.
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(w, r, assets, "assets/"+chi.URLParam(r, "name"))
}
