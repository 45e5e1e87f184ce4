package core

import (
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
)

const keyLength = 32

// A secretKey is the root of the installation's other keys. The database holds
// only a value derived from it, by which a wrong key is noticed.
type secretKey []byte

func (k secretKey) derive(purpose string) []byte {
	derived, _ := hkdf.Expand(sha256.New, k, "mortise "+purpose, keyLength) // It refuses only a huge length.
	return derived
}

func (k secretKey) check() string { return hex.EncodeToString(k.derive("key check")) }

// secretKey returns the key from the setting or the key file. It makes one only
// for a database that has never had any.
func (in *installation) secretKey(ctx context.Context, setting string) (key secretKey, err error) {
	checkKey := ledger.KeyOf("key check")
	err = in.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		d.Depend(checkKey)
		var expected string
		used, err := d.DB.Row(ctx, database.SQL("SELECT value FROM installation WHERE name = 'key_check'"), &expected)
		if err != nil {
			return err
		}
		var source string
		if key, source, err = in.readKey(setting, !used); err != nil {
			return err
		}
		if used && key.check() != expected {
			return fmt.Errorf("the secret key in %s is not the one that this database was set up with", source)
		}
		if !used {
			d.Entry.Tool = "installation.set_key"
			d.Effect("noted the secret key's check value")
			d.Stage(database.SQL("INSERT INTO installation (name, value) VALUES ('key_check', ?)", key.check()))
			d.Touch(checkKey)
		}
		return nil
	})
	return key, err
}

func (in *installation) readKey(text string, create bool) (key secretKey, source string, err error) {
	source = "MORTISE_SECRET_KEY"
	if text == "" {
		source = in.path(keyFile)
		stored, err := os.ReadFile(source)
		switch missing := errors.Is(err, os.ErrNotExist); {
		case missing && create:
			key = make(secretKey, keyLength)
			_, _ = rand.Read(key)
			return key, source, in.writeFile(keyFile, base64.StdEncoding.EncodeToString(key))
		case missing:
			return nil, source, fmt.Errorf("this database was set up with a secret key, and %s is missing; "+
				"restore that file, or set MORTISE_SECRET_KEY to its content", source)
		case err != nil:
			return nil, source, fmt.Errorf("reading the secret key: %w", err)
		}
		text = string(stored)
	}
	if key, err = base64.StdEncoding.DecodeString(strings.TrimSpace(text)); err != nil || len(key) != keyLength {
		return nil, source, fmt.Errorf("the secret key in %s must be %d bytes in base64, "+
			"as from `openssl rand -base64 32`", source, keyLength)
	}
	return key, source, nil
}
