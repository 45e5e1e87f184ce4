package main

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	_ "modernc.org/sqlite"
)

//go:embed peer.yaml
var peerConfig []byte

// The journal mode stays with the file. Syncing is left at SQLite's default,
// which is every commit.
const peerSchema = `
	PRAGMA journal_mode = WAL;
	CREATE TABLE messages (id INTEGER PRIMARY KEY, channel TEXT, body TEXT);
	CREATE INDEX messages_by_channel ON messages (channel, id);`

// peer checks a JWT and runs one SQL statement for each call.
type peer struct {
	address  string
	database string
	issuer   *issuer
}

func launchPeer(ctx context.Context, o options, dir string) (*contender, error) {
	issuer, err := sharedIssuer()
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	p := &peer{address: "127.0.0.1:" + port, database: filepath.Join(dir, "peer.db"), issuer: issuer}
	if err := p.install(ctx, filepath.Join(dir, "peer.yaml")); err != nil {
		return nil, err
	}
	process, err := program{
		path: o.Peer,
		args: []string{
			"--config", "peer.yaml", "--address", "127.0.0.1", "--port", port,
			"--toolbox-url", "http://" + p.address,
			"--disable-version-check", "--disable-reload", "--log-level", "WARN",
		},
		dir:     dir,
		env:     []string{"DATABASE=" + p.database, "ISSUER=" + issuer.url},
		isReady: p.isListening,
	}.start(ctx)
	return &contender{server: p, name: "peer", process: process}, err
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

func (p *peer) install(ctx context.Context, configPath string) error {
	if err := os.WriteFile(configPath, peerConfig, 0o600); err != nil {
		return err
	}
	return p.withDatabase(func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, peerSchema)
		return err
	})
}

func (p *peer) isListening() bool {
	conn, err := net.Dial("tcp", p.address)
	return err == nil && conn.Close() == nil
}

func (p *peer) setUp(context.Context) (endpoint, error) {
	token, err := p.issuer.token()
	return endpoint{url: "http://" + p.address + "/mcp", token: token}, err
}

func (*peer) publish(x *exchange, message message) {
	x.call("publish", `{"channel":"busy","text":"%s"}`, message)
	x.want[0] = `\"id\":`
}

func (*peer) read(x *exchange, p page) {
	if p.before == "" {
		x.call("newest", `{"channel":"quiet"}`)
	} else {
		x.call("older", `{"channel":"quiet","before":%s}`, p.before)
	}
	x.want, x.marks = [2]string{p.newest, p.oldest}, pageSize
}

// shelve writes to the database itself, which saves a sync for every message.
func (p *peer) shelve(ctx context.Context, count int) ([]page, error) {
	messages := count + pageSize - 1
	var lastID int64
	err := p.withDatabase(func(db *sql.DB) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // It does nothing after a commit.
		const insert = `INSERT INTO messages (channel, body) VALUES ('quiet', ?) RETURNING id`
		for n := range messages {
			if err := tx.QueryRowContext(ctx, insert, compose(n)).Scan(&lastID); err != nil {
				return fmt.Errorf("storing message %d: %w", n, err)
			}
		}
		return tx.Commit()
	})

	pages := make([]page, count)
	for i := range pages {
		pages[i] = page{newest: compose(messages - 1 - i).tag(), oldest: compose(messages - pageSize - i).tag()}
		if i > 0 {
			pages[i].before = strconv.FormatInt(lastID+1-int64(i), 10)
		}
	}
	return pages, err
}

func (p *peer) published(ctx context.Context) (count int, err error) {
	err = p.withDatabase(func(db *sql.DB) error {
		return db.QueryRowContext(ctx, `SELECT count(*) FROM messages WHERE channel = 'busy'`).Scan(&count)
	})
	return count, err
}

// withDatabase keeps no connection open while the peer is measured.
func (p *peer) withDatabase(use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", p.database)
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}
