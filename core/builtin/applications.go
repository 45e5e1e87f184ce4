package builtin

import (
	"context"
	"strings"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/identity"
)

func addApplicationTools(s *set) {
	add(s, tool{
		name: "applications.list.v1", route: "GET /applications", personal: true,
		title: "List your applications", description: "List the applications that you have authorized.",
	}, listApplications)
	add(s, tool{
		name: "applications.revoke.v1", route: "DELETE /applications/{id}", mutates: true, personal: true,
		title: "Revoke an application", description: "End your consent to an application, and its tokens, at once.",
	}, revokeApplication)
}

// An application is one consent to an OAuth client.
type application struct {
	ID           string    `json:"id"`
	ClientID     string    `json:"client_id"`
	Name         string    `json:"name"`
	RedirectHost string    `json:"redirect_host"`
	Scopes       []string  `json:"scopes"`
	ReadOnly     bool      `json:"read_only"`
	WithoutAdmin bool      `json:"without_admin"`
	CreatedAt    time.Time `json:"created_at"`
	LastUsedAt   time.Time `json:"last_used_at,omitzero"`
}

func showApplication(consent *identity.Credential) application {
	return application{
		ID:           consent.ID,
		ClientID:     consent.ClientID,
		Name:         consent.Name,
		RedirectHost: identity.RedirectHost(consent.RedirectURI),
		Scopes:       strings.Fields(consent.TokenScopes),
		ReadOnly:     consent.ReadOnly,
		WithoutAdmin: consent.WithoutAdmin,
		CreatedAt:    moment(consent.CreatedAt),
		LastUsedAt:   moment(consent.LastUsedAt),
	}
}

type applicationList struct {
	Applications []application `json:"applications"`
	More
}

func listApplications(ctx context.Context, w *call.Work, in Forward) (applicationList, error) {
	page, err := w.Directory.Consents(ctx, w.Draft, w.Caller.Principal.ID, in.request())
	list := applicationList{More: more(page)}
	for _, consent := range page.Items {
		list.Applications = append(list.Applications, showApplication(consent))
	}
	return list, err
}

func revokeApplication(ctx context.Context, w *call.Work, in Identified) (application, error) {
	consent, err := w.Directory.Credential(ctx, w.Draft, in.ID)
	if err != nil {
		return application{}, err
	}
	if consent == nil || consent.PrincipalID != w.Caller.Principal.ID || consent.Class != identity.ClassConsent {
		return application{}, access.NotFound("application", in.ID)
	}
	w.Directory.EndConsent(w.Draft, consent)
	return showApplication(consent), nil
}
