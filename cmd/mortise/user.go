package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core"
)

type userCommands struct {
	Add           userAddCommand           `cmd:"" help:"Create a person, and print a link for setting the password."`
	List          userListCommand          `cmd:"" help:"List the people."`
	Disable       userDisableCommand       `cmd:"" help:"End a person's credentials and suspend their agents."`
	Enable        userEnableCommand        `cmd:"" help:"Let a disabled person back in."`
	Promote       userPromoteCommand       `cmd:"" help:"Make a person an administrator."`
	Demote        userDemoteCommand        `cmd:"" help:"Make an administrator an ordinary person."`
	PasswordLink  userPasswordLinkCommand  `cmd:"" help:"Ask the server for a one-time link for setting a password."`
	ResetPassword userResetPasswordCommand `cmd:"" help:"Make such a link on the server's host, with no token or running server."`
}

type user struct {
	Username    string    `json:"username"`
	DisplayName string    `json:"display_name"`
	Email       string    `json:"email"`
	Admin       bool      `json:"is_admin"`
	Enabled     bool      `json:"enabled"`
	LastUsedAt  time.Time `json:"last_used_at"`
}

type userList struct {
	Users []user `json:"users"`
}

// A passwordLink is the answer of every command that makes one.
type passwordLink struct {
	// User is set if the person was created along with the link.
	User jsontext.Value `json:"user,omitzero"`
	Link string         `json:"link"`
}

func (l passwordLink) print(username string, out *printer) error {
	answer, err := json.Marshal(l)
	return show(out, answer, err, func(struct{}) {
		out.note("Set the password for %s with this one-time link:", username)
		out.line("%s", l.Link)
	})
}

func requestLink(api *client, username string) (passwordLink, error) {
	return decode[passwordLink](api.send(http.MethodPost, route("/users/%s/password-link", username), nil))
}

// A userAddCommand is also the body of its request.
type userAddCommand struct {
	Username      string `json:"username" arg:"" help:"The name to sign in with."`
	Email         string `json:"email,omitzero" help:"The person's e-mail address."`
	Admin         bool   `json:"is_admin,omitzero" help:"Make the person an administrator."`
	PasswordStdin bool   `json:"-" help:"Read the password from standard input, and print no link."`
	Password      string `json:"password,omitzero" kong:"-"`
}

func (c *userAddCommand) Run(api *client, out *printer) error {
	if c.PasswordStdin {
		return c.addWithPassword(api, out)
	}
	added, err := decode[passwordLink](api.send(http.MethodPost, "/users", c))
	if err != nil {
		return err
	}
	link, err := requestLink(api, c.Username)
	if err != nil {
		return fmt.Errorf("%s was created, but no link was; try `mortise user password-link`: %w", c.Username, err)
	}
	link.User = added.User
	return link.print(c.Username, out)
}

func (c *userAddCommand) addWithPassword(api *client, out *printer) error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return fmt.Errorf("read the password: %w", err)
	}
	if c.Password = strings.TrimRight(string(input), "\r\n"); c.Password == "" {
		return errors.New("standard input holds no password")
	}
	answer, err := api.send(http.MethodPost, "/users", c)
	return show(out, answer, err, func(struct{}) { out.line("Created %s.", c.Username) })
}

type userListCommand struct{}

func (*userListCommand) Run(api *client, out *printer) error {
	answer, err := api.list(listing{path: "/users", items: "users", cursor: "after"})
	return show(out, answer, err, func(list userList) {
		var rows [][]string
		for _, u := range list.Users {
			rows = append(rows, []string{
				u.Username, u.DisplayName, u.Email, yesNo(u.Enabled), yesNo(u.Admin), moment(u.LastUsedAt),
			})
		}
		header := []string{"USERNAME", "NAME", "EMAIL", "ENABLED", "ADMIN", "LAST USED"}
		out.table(header, rows, "There are no people.")
	})
}

// A namedUser is the argument of a command that acts on one person.
type namedUser struct {
	Username string `arg:"" help:"The person's username."`
}

// set changes one of the person's switches, and says what they now are.
func (u namedUser) set(api *client, out *printer, field string, value bool, now string) error {
	answer, err := api.send(http.MethodPatch, route("/users/%s", u.Username), map[string]bool{field: value})
	return show(out, answer, err, func(struct{}) { out.line("%s is %s.", u.Username, now) })
}

type (
	userDisableCommand      struct{ namedUser }
	userEnableCommand       struct{ namedUser }
	userPromoteCommand      struct{ namedUser }
	userDemoteCommand       struct{ namedUser }
	userPasswordLinkCommand struct{ namedUser }
)

func (c *userDisableCommand) Run(api *client, out *printer) error {
	return c.set(api, out, "enabled", false, "disabled")
}

func (c *userEnableCommand) Run(api *client, out *printer) error {
	return c.set(api, out, "enabled", true, "enabled")
}

func (c *userPromoteCommand) Run(api *client, out *printer) error {
	return c.set(api, out, "is_admin", true, "an administrator")
}

func (c *userDemoteCommand) Run(api *client, out *printer) error {
	return c.set(api, out, "is_admin", false, "not an administrator")
}

func (c *userPasswordLinkCommand) Run(api *client, out *printer) error {
	link, err := requestLink(api, c.Username)
	if err != nil {
		return err
	}
	return link.print(c.Username, out)
}

type userResetPasswordCommand struct {
	Username string       `arg:"" default:"admin" help:"The person's username. Default: admin."`
	Settings hostSettings `embed:""`
}

func (c *userResetPasswordCommand) Run(at *location, out *printer) error {
	config, err := c.Settings.config(at)
	if err != nil {
		return err
	}
	link, err := core.ResetPassword(context.Background(), config, c.Username)
	if err != nil {
		return err
	}
	return passwordLink{Link: link}.print(c.Username, out)
}
