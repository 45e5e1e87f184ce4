package builtin

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
)

func addUserTools(s *set, passwordLink func(string) string) {
	add(s, tool{
		name: "users.create.v1", route: "POST /users", status: http.StatusCreated,
		mutates: true, admins: true, personal: true,
		mints: true,
		title: "Create a person", description: "Create a person. Without a password, they need a password link.",
	}, createUser)
	add(s, tool{
		name: "users.list.v1", route: "GET /users", admins: true,
		title: "List people", description: "List people by username.",
	}, listUsers)
	add(s, tool{
		name:        "users.update.v1",
		route:       "PATCH /users/{username}",
		mutates:     true,
		admins:      true,
		personal:    true,
		title:       "Change a person",
		description: "Change a person. Disabling ends their credentials and suspends their agents.",
	}, updateUser)
	add(s, tool{
		name: "users.password_link.v1", route: "POST /users/{username}/password-link",
		mutates: true, admins: true, personal: true,
		mints: true,
		title: "Make a password link", description: "Make a link that sets a person's password, once, within a day.",
	}, linkMaker(passwordLink))
	add(s, tool{
		name: "me.get.v1", route: "GET /me",
		title: "Read your account", description: "Read the account behind your credential.",
	}, getMe)
	add(s, tool{
		name: "me.update.v1", route: "PATCH /me", mutates: true, personal: true,
		title: "Change your profile", description: "Change your display name or e-mail address.",
	}, updateMe)
	add(s, tool{
		name: "me.set_password.v1", route: "PUT /me/password", mutates: true, personal: true,
		mints: true,
		title: "Change your password", description: "Change your password, which ends your other sign-ins.",
	}, passwordSetter())
}

type user struct {
	ID          string    `json:"id"`
	Username    string    `json:"username"`
	DisplayName string    `json:"display_name"`
	Email       string    `json:"email"`
	IsAdmin     bool      `json:"is_admin"`
	Enabled     bool      `json:"enabled"`
	HasPassword bool      `json:"has_password"`
	CreatedAt   time.Time `json:"created_at"`
	LastUsedAt  time.Time `json:"last_used_at,omitzero"`
}

func showUser(p *identity.Principal) user {
	return user{
		ID:          p.ID,
		Username:    p.Username,
		DisplayName: p.DisplayName,
		Email:       p.Email,
		IsAdmin:     p.Admin,
		Enabled:     p.Enabled,
		HasPassword: p.PasswordHash != "",
		CreatedAt:   moment(p.CreatedAt),
		LastUsedAt:  moment(p.LastUsedAt),
	}
}

type userResult struct {
	User user `json:"user"`
}

func oneUser(p *identity.Principal, err error) (userResult, error) {
	if err != nil {
		return userResult{}, err
	}
	return userResult{User: showUser(p)}, nil
}

type createUserInput struct {
	Username    string `json:"username"`
	Password    string `json:"password,omitempty"`
	DisplayName string `json:"display_name,omitempty"`
	Email       string `json:"email,omitempty" mortise:"max=254"`
	IsAdmin     bool   `json:"is_admin,omitempty"`
}

func createUser(ctx context.Context, w *call.Work, in createUserInput) (_ userResult, err error) {
	p := &identity.Principal{
		ID:          w.Draft.NewID(),
		Kind:        identity.Person,
		Username:    in.Username,
		DisplayName: in.DisplayName,
		Email:       in.Email,
		Admin:       in.IsAdmin,
	}
	if in.Password != "" {
		if p.PasswordHash, err = identity.HashPassword(ctx, in.Password); err != nil {
			return userResult{}, err
		}
	}
	return oneUser(p, w.Rights.Enroll(ctx, p))
}

type userList struct {
	Users []user `json:"users"`
	More
}

func listUsers(ctx context.Context, w *call.Work, in Forward) (userList, error) {
	page, err := w.Directory.List(ctx, w.Draft, identity.Filter{Kind: identity.Person}, in.request())
	list := userList{More: more(page)}
	for _, p := range page.Items {
		list.Users = append(list.Users, showUser(p))
	}
	return list, err
}

// Profile holds the changes that people may make to their own accounts too.
type Profile struct {
	DisplayName *string `json:"display_name,omitempty"`
	Email       *string `json:"email,omitempty" mortise:"max=254"`
}

func (in Profile) apply(p *identity.Principal) {
	p.DisplayName = *cmp.Or(in.DisplayName, &p.DisplayName)
	p.Email = *cmp.Or(in.Email, &p.Email)
}

type updateUserInput struct {
	Username string `json:"username"`
	Profile
	Enabled *bool `json:"enabled,omitempty"`
	IsAdmin *bool `json:"is_admin,omitempty"`
}

func updateUser(ctx context.Context, w *call.Work, in updateUserInput) (userResult, error) {
	person, err := w.Directory.Require(ctx, w.Draft, identity.Person, in.Username)
	if err != nil {
		return userResult{}, err
	}
	return oneUser(w.Directory.Change(ctx, w.Draft, person, func(p *identity.Principal) {
		in.apply(p)
		p.Enabled = *cmp.Or(in.Enabled, &p.Enabled)
		p.Admin = *cmp.Or(in.IsAdmin, &p.Admin)
	}))
}

type linkInput struct {
	Username string `json:"username"`
}

type linkResult struct {
	Username string `json:"username"`
	// Link is here for the schema. The pipeline fills it in.
	Link string `json:"link,omitempty"`
}

func linkMaker(passwordLink func(string) string) func(context.Context, *call.Work, linkInput) (linkResult, error) {
	return func(ctx context.Context, w *call.Work, in linkInput) (linkResult, error) {
		person, secret, err := w.Directory.IssueLink(ctx, w.Draft, in.Username)
		if err != nil {
			return linkResult{}, err
		}
		w.Reveal("link", passwordLink(secret))
		return linkResult{Username: person.Username}, nil
	}
}

func getMe(_ context.Context, w *call.Work, _ struct{}) (userResult, error) {
	return oneUser(w.Caller.Principal, nil)
}

func updateMe(ctx context.Context, w *call.Work, in Profile) (userResult, error) {
	return oneUser(w.Directory.Change(ctx, w.Draft, w.Caller.Principal, in.apply))
}

type setPasswordInput struct {
	CurrentPassword string `json:"current_password,omitempty" jsonschema:"Needed if you have one"`
	Password        string `json:"password"`
}

func passwordSetter() func(context.Context, *call.Work, setPasswordInput) (userResult, error) {
	// Whoever finds a browser left open gets few guesses at its password.
	guesses := call.NewBuckets(8, 4*time.Minute)
	return func(ctx context.Context, w *call.Work, in setPasswordInput) (userResult, error) {
		if me := w.Caller.Principal; me.PasswordHash != "" {
			if wait := guesses.Take(me.ID, ""); wait > 0 {
				return userResult{}, fault.Wait(wait, "too many attempts to change the password")
			}
			if matches, err := identity.PasswordMatches(ctx, me, in.CurrentPassword); !matches {
				return userResult{}, cmp.Or(err, error(fault.New(fault.Forbidden, "current_password is wrong")))
			}
			guesses.Refill(me.ID, "")
		}
		return oneUser(w.Directory.SetPassword(ctx, w.Draft, w.Caller, in.Password))
	}
}
