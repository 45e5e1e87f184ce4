package core

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/site"
)

const (
	firstAdministrator = "admin"
	passwordPath       = "/set-password?token="
)

// createAdministrator gives a new installation its first person and token. The
// token's file is written first, so that no crash leaves a token that nobody has.
func (in *installation) createAdministrator(ctx context.Context) error {
	directory := in.stores.Directory
	secret := identity.NewSecret(identity.ClassPersonal)
	return in.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		existing, err := directory.Find(ctx, d, firstAdministrator)
		if err != nil {
			return err
		}
		if existing != nil {
			return in.dropUnusedToken(secret)
		}
		admin := &identity.Principal{ID: d.NewID(), Kind: identity.Person, Username: firstAdministrator, Admin: true}
		d.Entry.Tool = "installation.set_up"
		if err := in.stores.Authority.For(nil, access.BuiltinKinds(), d).Enroll(ctx, admin); err != nil {
			return err
		}
		directory.Adopt(d, &identity.Credential{
			Class:       identity.ClassPersonal,
			PrincipalID: admin.ID,
			Name:        tokenFile,
			TokenScopes: strings.Join(identity.AllScopes, " "),
		}, secret)
		// A token from before belongs to another database, which may still matter.
		earlier := in.path(tokenFile + d.Now.Format(".before-20060102T150405.000"))
		if err := os.Rename(in.path(tokenFile), earlier); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return in.writeFile(tokenFile, secret)
	})
}

// dropUnusedToken cleans up after losing the first start to another node.
func (in *installation) dropUnusedToken(secret string) error {
	if stored, _ := os.ReadFile(in.path(tokenFile)); strings.TrimSpace(string(stored)) == secret {
		return os.Remove(in.path(tokenFile))
	}
	return nil
}

// firstPasswordLink returns a new link while the first administrator has no password.
func (in *installation) firstPasswordLink(ctx context.Context, public *site.Site) (string, error) {
	admin, err := in.stores.Directory.Find(ctx, in.stores.Ledger.Draft(), firstAdministrator)
	if err != nil || admin == nil || !admin.Enabled || admin.PasswordHash != "" {
		return "", err
	}
	secret, err := in.issueLink(ctx, firstAdministrator)
	return public.URL(passwordPath + secret), err
}

func (in *installation) issueLink(ctx context.Context, username string) (secret string, err error) {
	err = in.stores.Ledger.Transact(ctx, func(d *ledger.Draft) (err error) {
		d.Entry.Tool = "installation.password_link"
		_, secret, err = in.stores.Directory.IssueLink(ctx, d, username)
		return err
	})
	return secret, err
}

// ResetPassword returns a one-time link that sets a person's password. Being
// able to open the database is all the authority that it needs.
func ResetPassword(ctx context.Context, config Config, username string) (link string, err error) {
	in := &installation{directory: config.DataDir}
	if _, err := os.Stat(in.path(databaseFile)); err != nil && config.DatabaseURL == "" {
		return "", fmt.Errorf("there is no database in %s; set MORTISE_DATA_DIR or MORTISE_DATABASE_URL "+
			"as the server has them", config.DataDir)
	}
	base, err := in.publicURL(config)
	if err != nil {
		return "", err
	}
	if in, err = openInstallation(ctx, config); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, in.close(ctx)) }()
	secret, err := in.issueLink(ctx, username)
	return base + passwordPath + secret, err
}

// publicURL returns the configured URL, or the one that the server last had.
func (in *installation) publicURL(config Config) (string, error) {
	if last, err := os.ReadFile(in.path(publicURLFile)); err == nil && config.PublicURL == "" {
		return strings.TrimSpace(string(last)), nil
	}
	address, err := net.ResolveTCPAddr("tcp", config.Listen)
	if err != nil {
		return "", fmt.Errorf("MORTISE_LISTEN: %w", err)
	}
	public, err := site.New(config.PublicURL, address, nil)
	if err != nil {
		return "", err
	}
	return public.URL(""), nil
}
