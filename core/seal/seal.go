// Package seal encrypts what is stored and must not be readable from the
// database alone, with AES-256-GCM under a key derived from the secret key.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"strings"
)

// format starts every sealed text, so that a later format can be told apart.
const format = "1:"

// A Box seals and opens.
type Box struct{ aead cipher.AEAD }

// New returns the box of a 32-byte key.
func New(key []byte) (*Box, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Box{aead: aead}, err
}

// Seal returns plain as text that opens only for the same place, so that it
// cannot be moved to another row.
func (b *Box) Seal(plain []byte, place string) string {
	return format + base64.RawStdEncoding.EncodeToString(b.aead.Seal(nil, nil, plain, []byte(place)))
}

// Open undoes Seal.
func (b *Box) Open(sealed, place string) ([]byte, error) {
	encoded, known := strings.CutPrefix(sealed, format)
	raw, err := base64.RawStdEncoding.DecodeString(encoded)
	if !known || err != nil {
		return nil, errors.New("a sealed value is damaged")
	}
	return b.aead.Open(nil, nil, raw, []byte(place))
}
