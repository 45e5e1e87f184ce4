package console

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/site"
)

// A consent is an OAuth client's proposal as it is put to a person.
type consent struct {
	*call.Proposal
	caller *identity.Caller
	// action is the request's own address, so that the answer is checked as the
	// question was.
	action string
}

// serveConsent asks on GET, and takes the answer on POST. It needs a sign-in
// before anything else: anybody can register an address, and this page must not
// be a link that bounces strangers there.
func (c *console) serveConsent(w http.ResponseWriter, r *http.Request, caller *identity.Caller) {
	query := r.URL.Query()
	proposal, err := c.pipeline.Propose(r.Context(), caller, call.Petition{
		ClientID:        query.Get("client_id"),
		RedirectURI:     query.Get("redirect_uri"),
		Scope:           query.Get("scope"),
		Challenge:       query.Get("code_challenge"),
		ChallengeMethod: query.Get("code_challenge_method"),
		State:           query.Get("state"),
	})
	if err != nil {
		c.fail(w, r, err)
		return
	}
	asked := consent{Proposal: proposal, caller: caller, action: c.site.Path(site.AuthorizePath) + "?" + query.Encode()}

	switch flaw := c.consentFlaw(query, proposal); {
	case flaw != nil:
		c.refuseProposal(w, r, asked, flaw)
	case r.Method == http.MethodPost:
		c.answerProposal(w, r, asked)
	default:
		letFormsLeave(w.Header())
		c.render(w, r, http.StatusOK, c.consentPage(asked))
	}
}

func (c *console) consentFlaw(query url.Values, proposal *call.Proposal) *identity.OAuthError {
	if flaw := c.site.CheckOAuthParameters(query); flaw != nil {
		return flaw
	}
	switch query.Get("response_type") {
	case "code":
		return proposal.Flaw()
	case "":
		return identity.RefuseOAuth("invalid_request", "response_type=code is required")
	}
	return identity.RefuseOAuth("unsupported_response_type", "response_type must be code")
}

func (c *console) refuseProposal(w http.ResponseWriter, r *http.Request, asked consent, flaw *identity.OAuthError) {
	reply := c.consentReply(asked, url.Values{"error": {flaw.Code}, "error_description": {flaw.Description()}})
	// Anybody can register an address, so a link to us must not by itself open
	// another site or program. Straight after our sign-in form, that page's policy
	// would block any redirect.
	if !identity.RedirectsToLoopback(asked.RedirectURI) || r.Header.Get("Sec-Fetch-Site") == "same-origin" {
		c.render(w, r, http.StatusBadRequest, c.flawedConsentPage(asked, flaw.Fault.Message, reply))
		return
	}
	http.Redirect(w, r, reply, http.StatusSeeOther)
}

func (c *console) answerProposal(w http.ResponseWriter, r *http.Request, asked consent) {
	form, reply := r.PostForm, url.Values{"error": {"access_denied"}}
	if form.Get("decision") == "approve" {
		code, err := c.pipeline.Approve(r.Context(), asked.Proposal, call.Approval{
			Proof:        form.Get("proof"),
			ReadOnly:     form.Has("read_only"),
			WithoutAdmin: form.Has("without_admin"),
		})
		if err != nil {
			c.fail(w, r, err)
			return
		}
		reply = url.Values{"code": {code}}
	}
	http.Redirect(w, r, c.consentReply(asked, reply), http.StatusSeeOther)
}

// consentReply returns the client's redirect URI with an answer added to its query.
func (c *console) consentReply(asked consent, reply url.Values) string {
	reply.Set("iss", c.site.Issuer())
	if asked.State != "" {
		reply.Set("state", asked.State)
	}
	if strings.Contains(asked.RedirectURI, "?") {
		return asked.RedirectURI + "&" + reply.Encode()
	}
	return asked.RedirectURI + "?" + reply.Encode()
}

// letFormsLeave takes form-action out of the page's policy. Browsers apply it to
// every redirect after a post, and a client's callback may redirect anywhere.
func letFormsLeave(header http.Header) {
	const name = "Content-Security-Policy"
	directives := slices.DeleteFunc(strings.Split(header.Get(name), "; "), func(directive string) bool {
		return strings.HasPrefix(directive, "form-action ")
	})
	header.Set(name, strings.Join(directives, "; "))
}

// abilities says in words what the scopes allow.
func (asked consent) abilities() []string {
	var abilities []string
	if slices.Contains(asked.Scopes, identity.ScopeMCP) {
		abilities = append(abilities, "Use every tool that you can, over MCP")
	}
	switch {
	case slices.Contains(asked.Scopes, identity.ScopeWrite):
		abilities = append(abilities, "Read and change what you can, through the API")
	case slices.Contains(asked.Scopes, identity.ScopeRead):
		abilities = append(abilities, "Read what you can, through the API")
	}
	return abilities
}

// publisher returns the host of the client's metadata document, or "" for a
// client that registered here.
func (asked consent) publisher() string {
	if id, err := url.Parse(asked.Client.ID); err == nil {
		return id.Hostname()
	}
	return ""
}
