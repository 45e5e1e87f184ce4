package console

import (
	"cmp"
	"time"

	"github.com/a-h/templ"
)

const usersPath = "/users"

var (
	createUser = &action{
		name: "create-user",
		tool: "users.create.v1",
		done: "The account is created. If it has no password, open it and make a password link.",
	}
	editUser    = &action{name: "edit-user", tool: "users.update.v1", done: "The profile is saved."}
	enableUser  = &action{name: "enable-user", tool: "users.update.v1", done: "The account is enabled."}
	disableUser = &action{
		name: "disable-user",
		tool: "users.update.v1",
		ask: &question{
			title:       "Disable %s?",
			consequence: "Their sign-ins, tokens and applications end for good, and their agents are suspended.",
			button:      "Disable account",
		},
		done: "The account is disabled.",
	}
	promoteUser = &action{
		name: "promote-user",
		tool: "users.update.v1",
		ask: &question{
			title:       "Make %s an administrator?",
			consequence: "They will enter every channel and manage every account, yours included.",
			button:      "Make administrator",
		},
		done: "They are now an administrator.",
	}
	demoteUser = &action{
		name: "demote-user",
		tool: "users.update.v1",
		ask: &question{
			title:       "Take the administrator’s rights from %s?",
			consequence: "They keep their account and their roles in channels.",
			button:      "Remove rights",
		},
		done: "They are no longer an administrator.",
	}
	makePasswordLink = &action{
		name:   "password-link",
		tool:   "users.password_link.v1",
		reveal: revealing((*visit).passwordLinkPage),
	}
	endSignIns = &action{
		name: "end-sign-ins",
		tool: "admin.end_sign_ins.v1",
		ask: &question{
			title:       "Sign %s out of every browser?",
			consequence: "They can sign in again. Their tokens and applications keep working.",
			button:      "End sign-ins",
		},
		done: "They are signed out everywhere.",
	}
)

func userPages() []page {
	return []page{{
		path:    usersPath,
		tool:    "users.list.v1",
		menu:    menuEntry{group: administrationGroup, label: "Users", icon: peopleIcon},
		show:    showUsers,
		actions: []*action{createUser, enableUser},
	}, {
		path:    usersPath + "/{username}",
		tool:    "users.get.v1",
		show:    showUser,
		actions: []*action{editUser, enableUser, disableUser, promoteUser, demoteUser, makePasswordLink, endSignIns},
	}}
}

type user struct {
	Username    string    `json:"username"`
	DisplayName string    `json:"display_name"`
	Email       string    `json:"email"`
	IsAdmin     bool      `json:"is_admin"`
	Enabled     bool      `json:"enabled"`
	HasPassword bool      `json:"has_password"`
	CreatedAt   time.Time `json:"created_at"`
	LastUsedAt  time.Time `json:"last_used_at"`
}

func (u user) name() string { return cmp.Or(u.DisplayName, u.Username) }

// target returns the fields of a form about this person.
func (u user) target() texts { return texts{"username": u.Username, subjectField: u.Username} }

// setting is target with one more argument.
func (u user) setting(name, value string) texts {
	fields := u.target()
	fields[name] = value
	return fields
}

type userList struct {
	Users []user `json:"users"`
	More
}

type userResult struct {
	User user `json:"user"`
}

type linkResult struct {
	Username string `json:"username"`
	Link     string `json:"link"`
}

func showUsers(v *visit) (templ.Component, error) {
	list, err := read[userList](v, "users.list.v1", texts{"after": v.cursor()})
	return v.usersPage(list), err
}

func showUser(v *visit) (templ.Component, error) {
	found, err := read[userResult](v, "users.get.v1", texts{"username": v.param("username")})
	return v.userPage(found.User), err
}
