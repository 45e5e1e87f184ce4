package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// The files that the server leaves in its data directory for these commands.
const (
	adminTokenFile = "admin.token"
	serverURLFile  = "server.url"
)

// A location says where the server is, and how a command gets in.
type location struct {
	DataDir string `env:"MORTISE_DATA_DIR" default:"./mortise-data" help:"Where the server keeps its files."`
	Listen  string `env:"MORTISE_LISTEN" default:"127.0.0.1:8080" help:"The address that the server listens on."`
	URL     string `env:"MORTISE_URL" placeholder:"URL" help:"The server that a command talks to. Default: the one in the data directory."`
	Token   string `env:"MORTISE_TOKEN" placeholder:"TOKEN" help:"The token that a command sends. Default: admin.token in the data directory."`
}

func (l *location) client() (*client, error) {
	address, err := l.serverURL()
	if err != nil {
		return nil, err
	}
	if l.Token != "" {
		return newClient(address, l.Token, "MORTISE_TOKEN")
	}
	return l.adminClient(address)
}

// adminClient returns a client that sends the token from the first start.
func (l *location) adminClient(address string) (*client, error) {
	path := l.path(adminTokenFile)
	token, err := readLine(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no token: %s does not exist. The first `mortise serve` writes it; "+
			"if the server's data is elsewhere, set MORTISE_DATA_DIR or MORTISE_TOKEN", path)
	}
	if err != nil {
		return nil, fmt.Errorf("no token: %w; set MORTISE_TOKEN", err)
	}
	return newClient(address, token, path)
}

func (l *location) serverURL() (string, error) {
	if l.URL != "" {
		return l.URL, checkURL("url", l.URL)
	}
	if recorded, err := readLine(l.path(serverURLFile)); err == nil {
		return recorded, nil
	}
	return "http://" + l.Listen, checkListen(l.Listen)
}

func (l *location) path(name string) string { return filepath.Join(l.DataDir, name) }

func checkURL(flag, value string) error {
	parsed, err := url.Parse(value)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return badSetting(flag, "must be an http or https URL, such as http://127.0.0.1:8080")
	}
	return nil
}

func readLine(path string) (string, error) {
	contents, err := os.ReadFile(path)
	return strings.TrimRightFunc(string(contents), unicode.IsSpace), err
}
