package testdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	superuser = "mortise"
	patience  = time.Minute
)

var errNotInstalled = errors.New(
	"PostgreSQL is not installed: initdb is neither on PATH nor in /usr/lib/postgresql/*/bin")

// keeperScript runs the cluster in its working directory until its standard
// input closes. Only the test process holds the other end, so the cluster goes
// even if that process is killed. The arguments are the server's command line.
const keeperScript = `
"$@" >log 2>&1 &
read -r _
kill -QUIT $!
wait
rm -rf "$PWD"
`

// A cluster listens only on a socket in its own private directory.
type cluster struct {
	programs  string
	directory string
	// owner is nil unless the tests run as root, which PostgreSQL refuses.
	owner     *syscall.Credential
	keeper    *exec.Cmd
	lifeline  io.Closer
	databases atomic.Int64
}

func startCluster() (*cluster, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	directory, err := os.MkdirTemp("", "mortise-pg-")
	if err != nil {
		return nil, err
	}
	c := &cluster{programs: programs, directory: directory}
	for _, step := range []func() error{c.leaveRoot, c.initialize, c.launch, c.awaitReady} {
		if err := step(); err != nil {
			c.stop()
			return nil, err
		}
	}
	return c, nil
}

// findPrograms returns the directory that holds initdb and postgres.
func findPrograms() (string, error) {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
		if len(debian) == 0 {
			return "", errNotInstalled
		}
		initdb = slices.Max(debian)
	}
	initdb, err = filepath.EvalSymlinks(initdb)
	return filepath.Dir(initdb), err
}

func (c *cluster) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, uidErr := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(nobody.Gid, 10, 32)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	c.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(c.directory, int(uid), int(gid))
}

// initialize prefers a collation that sorts by language, as most installations
// do, so that a query which counts on byte order fails here too. Builds
// without ICU get the plain one.
func (c *cluster) initialize() error {
	initdb := filepath.Join(c.programs, "initdb")
	plain := []string{
		"--pgdata=data", "--username=" + superuser, "--auth=trust",
		"--encoding=UTF8", "--no-locale", "--no-sync",
	}
	linguistic := append([]string{"--locale-provider=icu", "--icu-locale=en-US"}, plain...)
	if c.command(initdb, linguistic...).Run() == nil {
		return nil
	}
	if output, err := c.command(initdb, plain...).CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (c *cluster) launch() error {
	keeper := c.command("/bin/sh", "-c", keeperScript, "keeper",
		filepath.Join(c.programs, "postgres"), "-D", "data", "-k", c.directory,
		"-c", "listen_addresses=",
		"-c", "max_connections=500",
		// Tests kill Mortise, never the machine under its database.
		"-c", "fsync=off",
		"-c", "full_page_writes=off",
	)
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return err
	}
	if err := keeper.Start(); err != nil {
		return err
	}
	c.keeper, c.lifeline = keeper, lifeline
	return nil
}

// command has a process group of its own, so that an interrupt at the terminal
// leaves the keeper to tidy up.
func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = c.directory
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner, Setpgid: true}
	return cmd
}

func (c *cluster) awaitReady() error {
	deadline := time.Now().Add(patience)
	for {
		err := c.execute("SELECT 1")
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(c.directory, "log"))
			return fmt.Errorf("%w\n%s", err, log)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (c *cluster) stop() {
	if c.keeper == nil {
		_ = os.RemoveAll(c.directory)
		return
	}
	_ = c.lifeline.Close()
	_ = c.keeper.Wait()
}

func (c *cluster) create() (databaseURL string, err error) {
	name := fmt.Sprintf("test_%d", c.databases.Add(1))
	return c.url(name), c.execute("CREATE DATABASE " + name)
}

func (c *cluster) drop(databaseURL string) error {
	config, err := pgx.ParseConfig(databaseURL)
	if err != nil {
		return err
	}
	return c.execute("DROP DATABASE " + config.Database + " WITH (FORCE)")
}

func (c *cluster) url(database string) string {
	query := url.Values{"host": {c.directory}, "port": {"5432"}, "user": {superuser}}
	return "postgres:///" + database + "?" + query.Encode()
}

func (c *cluster) execute(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, c.url("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
