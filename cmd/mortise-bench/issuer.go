package main

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// An issuer is the least OpenID provider whose tokens the peer accepts.
type issuer struct {
	url string
	key *rsa.PrivateKey
}

// sharedIssuer listens on loopback from its first use until the program ends.
var sharedIssuer = sync.OnceValues(func() (*issuer, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	i := &issuer{key: key}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", i.serveDiscovery)
	routes.HandleFunc("GET /keys", i.serveKeys)
	server := httptest.NewUnstartedServer(routes)
	i.url = "http://" + server.Listener.Addr().String()
	server.Start()
	return i, nil
})

var encode = base64.RawURLEncoding.EncodeToString

func (i *issuer) serveDiscovery(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":%q}`, i.url, i.url+"/keys")
}

func (i *issuer) serveKeys(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"keys":[{"kid":"only","kty":"RSA","alg":"RS256","use":"sig","n":%q,"e":%q}]}`,
		encode(i.key.N.Bytes()), encode(big.NewInt(int64(i.key.E)).Bytes()))
}

// token returns a JWT with the audience and scope that peer.yaml asks for.
func (i *issuer) token() (string, error) {
	header := []byte(`{"alg":"RS256","typ":"JWT","kid":"only"}`)
	claims := fmt.Appendf(nil, `{"iss":%q,"sub":"bench","aud":"bench","scope":"mcp","exp":%d}`,
		i.url, time.Now().Add(24*time.Hour).Unix())
	signed := encode(header) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:])
	return signed + "." + encode(signature), err
}
