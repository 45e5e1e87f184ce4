package console

import (
	"net/url"
	"time"

	"github.com/a-h/templ"
)

const (
	profilePath      = "/settings/profile"
	tokensPath       = "/settings/tokens"
	applicationsPath = "/settings/applications"
)

var (
	saveProfile    = &action{name: "save-profile", tool: "me.update.v1", done: "Your profile is saved."}
	changePassword = &action{
		name:  "change-password",
		tool:  "me.set_password.v1",
		check: func(form url.Values) error { return checkRepeated(form.Get("password"), form.Get("_again")) },
		done:  "Your password is changed, and your other sign-ins have ended.",
	}
	createToken = &action{name: "create-token", tool: "tokens.create.v1", reveal: revealing((*visit).newTokenPage)}
	revokeToken = &action{
		name: "revoke-token",
		tool: "tokens.revoke.v1",
		ask: &question{
			title:       "Revoke the token “%s”?",
			consequence: "Whatever uses it stops at once. This cannot be undone.",
			button:      "Revoke token",
		},
		done: "The token is revoked.",
	}
	revokeApplication = &action{
		name: "revoke-application",
		tool: "applications.revoke.v1",
		ask: &question{
			title:       "Revoke “%s”?",
			consequence: "All its tokens stop at once. To work again, it has to ask for your approval.",
			button:      "Revoke application",
		},
		done: "The application is revoked.",
	}
)

var tokenScopes = []option{
	{value: "mortise:mcp", label: "mortise:mcp", hint: "Call tools over MCP."},
	{value: "repo:read", label: "repo:read", hint: "Read over REST."},
	{value: "repo:write", label: "repo:write", hint: "Make changes over REST."},
}

func settingsPages() []page {
	return []page{{
		path:    profilePath,
		tool:    "me.get.v1",
		menu:    menuEntry{group: settingsGroup, label: "Profile", icon: personIcon},
		show:    showProfile,
		actions: []*action{saveProfile, changePassword},
	}, {
		path:    tokensPath,
		tool:    "tokens.list.v1",
		menu:    menuEntry{group: settingsGroup, label: "Tokens", icon: keyIcon},
		show:    showTokens,
		actions: []*action{createToken, revokeToken},
	}, {
		path:    applicationsPath,
		tool:    "applications.list.v1",
		menu:    menuEntry{group: settingsGroup, label: "Applications", icon: applicationIcon},
		show:    showApplications,
		actions: []*action{revokeApplication},
	}}
}

type token struct {
	ID     string   `json:"id"`
	Name   string   `json:"name"`
	Scopes []string `json:"scopes"`
	// Application is set for a token that an application got through OAuth.
	Application string    `json:"application"`
	Secret      string    `json:"token"`
	CreatedAt   time.Time `json:"created_at"`
	LastUsedAt  time.Time `json:"last_used_at"`
	ExpiresAt   time.Time `json:"expires_at"`
}

type tokenList struct {
	Tokens []token `json:"tokens"`
	More
}

type application struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	RedirectHost string    `json:"redirect_host"`
	Scopes       []string  `json:"scopes"`
	ReadOnly     bool      `json:"read_only"`
	WithoutAdmin bool      `json:"without_admin"`
	CreatedAt    time.Time `json:"created_at"`
	LastUsedAt   time.Time `json:"last_used_at"`
}

type applicationList struct {
	Applications []application `json:"applications"`
	More
}

func showProfile(v *visit) (templ.Component, error) {
	me, err := read[userResult](v, "me.get.v1", nil)
	return v.profilePage(me.User), err
}

func showTokens(v *visit) (templ.Component, error) {
	list, err := read[tokenList](v, "tokens.list.v1", texts{"after": v.cursor()})
	return v.tokensPage(list), err
}

func showApplications(v *visit) (templ.Component, error) {
	list, err := read[applicationList](v, "applications.list.v1", texts{"after": v.cursor()})
	return v.applicationsPage(list), err
}
