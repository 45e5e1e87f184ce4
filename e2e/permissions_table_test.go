package e2e

import (
	"slices"

	"github.com/mortise/mortise/internal/testbed"
)

// A permissionRule gives one outcome for each kind of principal:
//
//	y  the call succeeds
//	h  the tool is hidden from the caller
//	n  the channel is not found
//	f  the caller's role is too low
//
// The first group is agents with no role, viewer, operator, channel_admin, and
// an administrator with no role. The second is people with no role, viewer,
// member, operator, channel_admin, and an administrator. The last is the
// channel's publishing token. The channel is private.
type permissionRule string

const (
	forAnybody         permissionRule = "yyyyy yyyyyy h"
	forViewers         permissionRule = "nyyyy nyyyyy h"
	forPosters         permissionRule = "nfyyf nfyyyy h"
	forOperators       permissionRule = "nfyyy nffyyy h"
	forPublishers      permissionRule = "nfyyy nffyyy y"
	forChannelAdmins   permissionRule = "nffyy nfffyy h"
	forPeopleAndAdmins permissionRule = "hhhhy yyyyyy h"
	forPeople          permissionRule = "hhhhh yyyyyy h"
	forAdmins          permissionRule = "hhhhy hhhhhy h"
	forAdminsInPerson  permissionRule = "hhhhh hhhhhy h"
)

// A permissionRow says who may call a tool, and how to call it validly.
type permissionRow struct {
	tool string
	rule permissionRule
	// route and resource are its other addresses. Their variables are arguments.
	route    string
	resource string
	mutates  bool
	// mints makes a credential with every scope, and so needs them all.
	mints bool
	// unlisted tools are not MCP tools.
	unlisted bool
	// args holds values, and functions such as freshName that make one for each call.
	args testbed.Args
}

func (w *permissionWorld) table() []permissionRow {
	return slices.Concat(w.channelRows(), w.messageRows(), w.notificationRows(), w.runRows(),
		w.adminRows(), w.agentRows(), w.accountRows(), w.pluginRows(), w.targetRows(),
		w.policyRows())
}

func (w *permissionWorld) channelRows() []permissionRow {
	member := testbed.Args{"channel": w.channel, "username": w.someAgent.Username}
	in := testbed.Args{"channel": w.channel}
	someToken := func(*testbed.Caller) string {
		added := w.server.Admin.Post("/channels/"+w.channel+"/tokens", testbed.Args{"name": "spare"})
		return added.OK().Text("token.id")
	}
	return []permissionRow{
		{tool: "channels.list.v1", rule: forAnybody, route: "GET /channels", resource: "mortise://channels"},
		{tool: "channels.get.v1", rule: forViewers, unlisted: true, resource: "mortise://channels/{name}",
			args: testbed.Args{"name": w.channel}},
		{tool: "channels.create.v1", rule: forPeopleAndAdmins, mutates: true, route: "POST /channels",
			args: testbed.Args{"name": freshName}},
		{tool: "channels.members.v1", rule: forViewers, route: "GET /channels/{channel}/members",
			args: testbed.Args{"channel": w.channel}},
		{tool: "channels.set_member.v1", rule: forChannelAdmins, mutates: true,
			route: "PUT /channels/{channel}/members/{username}", args: member.With("role", "viewer")},
		{tool: "channels.remove_member.v1", rule: forChannelAdmins, mutates: true,
			route: "DELETE /channels/{channel}/members/{username}", args: member},
		{tool: "channels.tokens.v1", rule: forChannelAdmins, unlisted: true,
			route: "GET /channels/{channel}/tokens", args: in},
		{tool: "channels.add_token.v1", rule: forChannelAdmins, mutates: true, unlisted: true,
			route: "POST /channels/{channel}/tokens", args: in.With("name", freshName)},
		{tool: "channels.revoke_token.v1", rule: forChannelAdmins, mutates: true, unlisted: true,
			route: "DELETE /channels/{channel}/tokens/{id}", args: in.With("id", someToken)},
	}
}

func (w *permissionWorld) messageRows() []permissionRow {
	in := testbed.Args{"channel": w.channel}
	return []permissionRow{
		{tool: "messages.list.v1", rule: forViewers, args: in},
		{tool: "messages.history.v1", rule: forViewers, route: "GET /channels/{channel}/messages", args: in},
		{tool: "messages.get.v1", rule: forViewers, route: "GET /messages/{id}", args: testbed.Args{"id": w.message}},
		{tool: "messages.search.v1", rule: forViewers, route: "GET /messages", args: in.With("query", "hello")},
		{tool: "messages.publish.v1", rule: forPosters, mutates: true, route: "POST /channels/{channel}/messages",
			args: in.With("text", "hello")},
	}
}

func (w *permissionWorld) notificationRows() []permissionRow {
	in, byID := testbed.Args{"channel": w.channel}, testbed.Args{"id": w.notification}
	card := cardWithActions(newActionTarget(w.t, w.server, answerRestarted).action().With("repeatable", true))
	offering := w.server.Admin.Post("/notifications", card.With("channel", w.channel)).OK()
	action := testbed.Args{"id": offering.Text("notification.id"), "action_index": 0}
	return []permissionRow{
		{tool: "notifications.search.v1", rule: forViewers, route: "GET /notifications", args: in},
		{tool: "notifications.watch.v1", rule: forViewers, route: "GET /notifications/watch", args: in},
		{tool: "notifications.get.v1", rule: forViewers, route: "GET /notifications/{id}",
			resource: "mortise://notifications/{id}", args: byID},
		{tool: "notifications.activity.v1", rule: forViewers, unlisted: true, route: "GET /notifications/{id}/activity",
			resource: "mortise://notifications/{id}/activity", args: byID},
		{tool: "notifications.publish.v1", rule: forPublishers, mutates: true, route: "POST /notifications",
			args: in.With("text", "disk full")},
		{tool: "notifications.hook.v1", rule: forPublishers, mutates: true, unlisted: true,
			args: in.With("body", "disk full")},
		{tool: "notifications.set_state.v1", rule: forOperators, mutates: true, route: "PUT /notifications/{id}/state",
			args: byID.With("state", "resolved")},
		{tool: "notifications.invoke_action.v1", rule: forOperators, mutates: true,
			route: "POST /notifications/{id}/actions/{action_index}", args: action},
	}
}

func (w *permissionWorld) runRows() []permissionRow {
	own := testbed.Args{"run_id": ownRun}
	return []permissionRow{
		{tool: "runs.start.v1", rule: forAnybody, mutates: true, args: testbed.Args{"purpose": "try"}},
		{tool: "runs.record.v1", rule: forAnybody, mutates: true, args: own.With("summary", "tried")},
		{tool: "runs.finish.v1", rule: forAnybody, mutates: true, args: own.With("state", "completed")},
		{tool: "runs.list.v1", rule: forAnybody},
		{tool: "runs.get.v1", rule: forAnybody, args: own},
	}
}

func (w *permissionWorld) adminRows() []permissionRow {
	person := testbed.Args{"username": w.somePerson}
	return []permissionRow{
		{tool: "admin.list_users.v1", rule: forAdmins},
		{tool: "admin.create_user.v1", rule: forAdmins, mutates: true, args: testbed.Args{"username": freshName}},
		{tool: "admin.set_user_enabled.v1", rule: forAdmins, mutates: true, args: person.With("enabled", true)},
		{tool: "admin.end_sign_ins.v1", rule: forAdmins, mutates: true, args: person},
		{tool: "admin.list_agents.v1", rule: forAdmins},
		{tool: "admin.list_runs.v1", rule: forAdmins},
		{tool: "admin.get_run.v1", rule: forAdmins, args: testbed.Args{"run_id": w.someRun}},
		{tool: "admin.audit_log.v1", rule: forAdmins},
		{tool: "admin.site_metrics.v1", rule: forAdmins},
	}
}

func (w *permissionWorld) agentRows() []permissionRow {
	agent := testbed.Args{"name": w.someAgent.Name}
	return allUnlisted([]permissionRow{
		{tool: "agents.register.v1", rule: forAdminsInPerson, mutates: true, mints: true, route: "POST /agents",
			args: testbed.Args{"name": freshName}},
		{tool: "agents.list.v1", rule: forAdmins, route: "GET /agents"},
		{tool: "agents.get.v1", rule: forAdmins, route: "GET /agents/{name}", args: agent},
		{tool: "agents.rotate.v1", rule: forAdminsInPerson, mutates: true, mints: true,
			route: "POST /agents/{name}/rotate", args: agent},
		{tool: "agents.revoke.v1", rule: forAdminsInPerson, mutates: true,
			route: "POST /agents/{name}/revoke", args: agent},
		{tool: "agents.runs.v1", rule: forAdmins, route: "GET /agents/{name}/runs", args: agent},
		{tool: "agents.run_events.v1", rule: forAdmins, route: "GET /agents/runs/{id}/events",
			args: testbed.Args{"id": w.someRun}},
	})
}

func (w *permissionWorld) accountRows() []permissionRow {
	person := testbed.Args{"username": w.somePerson}
	return allUnlisted([]permissionRow{
		{tool: "users.create.v1", rule: forAdminsInPerson, mutates: true, mints: true, route: "POST /users",
			args: testbed.Args{"username": freshName}},
		{tool: "users.list.v1", rule: forAdmins, route: "GET /users"},
		{tool: "users.get.v1", rule: forAdmins, route: "GET /users/{username}", args: person},
		{tool: "users.update.v1", rule: forAdminsInPerson, mutates: true, route: "PATCH /users/{username}",
			args: person.With("display_name", freshName)},
		{tool: "users.password_link.v1", rule: forAdminsInPerson, mutates: true, mints: true,
			route: "POST /users/{username}/password-link", args: person},
		{tool: "me.get.v1", rule: forAnybody, route: "GET /me"},
		{tool: "me.update.v1", rule: forPeople, mutates: true, route: "PATCH /me",
			args: testbed.Args{"display_name": freshName}},
		{tool: "me.set_password.v1", rule: forPeople, mutates: true, mints: true, route: "PUT /me/password",
			args: testbed.Args{"current_password": testbed.Password, "password": testbed.Password}},
		{tool: "tokens.create.v1", rule: forPeople, mutates: true, route: "POST /tokens",
			args: testbed.Args{"name": freshName}},
		{tool: "tokens.list.v1", rule: forPeople, route: "GET /tokens"},
		{tool: "tokens.revoke.v1", rule: forPeople, mutates: true, route: "DELETE /tokens/{id}",
			args: testbed.Args{"id": ownToken}},
		{tool: "applications.list.v1", rule: forPeople, route: "GET /applications"},
		{tool: "applications.revoke.v1", rule: forPeople, mutates: true, route: "DELETE /applications/{id}",
			args: testbed.Args{"id": ownApplication(w.t, w.server)}},
	})
}

func (w *permissionWorld) pluginRows() []permissionRow {
	plugin, binary := testbed.Args{"name": "unruly"}, testbed.Args{"sha256": w.pluginSum, "unconfined": true}
	return allUnlisted([]permissionRow{
		{tool: "plugins.list.v1", rule: forAdminsInPerson, route: "GET /plugins"},
		{tool: "plugins.install.v1", rule: forAdminsInPerson, mutates: true, route: "POST /plugins",
			args: binary},
		{tool: "plugins.review.v1", rule: forAdminsInPerson, mutates: true,
			route: "POST /plugins/review", args: binary},
		{tool: "plugins.get.v1", rule: forAdminsInPerson, route: "GET /plugins/{name}", args: plugin},
		{tool: "plugins.configure.v1", rule: forAdminsInPerson, mutates: true,
			route: "PATCH /plugins/{name}", args: plugin},
		{tool: "plugins.remove.v1", rule: forAdminsInPerson, mutates: true,
			route: "DELETE /plugins/{name}", args: testbed.Args{"name": w.removablePlugin}},
		{tool: "plugins.enable.v1", rule: forAdminsInPerson, mutates: true,
			route: "POST /plugins/{name}/enable", args: plugin},
		{tool: "plugins.disable.v1", rule: forAdminsInPerson, mutates: true,
			route: "POST /plugins/{name}/disable", args: plugin},
	})
}

// removablePlugin installs one that waits for its settings, and so adds no tool.
func (w *permissionWorld) removablePlugin(*testbed.Caller) string {
	if !w.server.Admin.Get("/plugins/kettle").Succeeded() {
		w.server.Install(kettle(w.t, "1 fussy")).OK()
	}
	return "kettle"
}

func allUnlisted(rows []permissionRow) []permissionRow {
	for i := range rows {
		rows[i].unlisted = true
	}
	return rows
}

func (w *permissionWorld) targetRows() []permissionRow {
	const url = "https://example.com/restart"
	someTarget := func(*testbed.Caller) string {
		name := testbed.Name("target")
		w.server.Admin.Put("/action-targets/"+name, testbed.Args{"url": url}).OK()
		return name
	}
	return []permissionRow{
		{tool: "targets.put.v1", rule: forAdminsInPerson, mutates: true, unlisted: true,
			route: "PUT /action-targets/{name}", args: testbed.Args{"name": freshName, "url": url}},
		{tool: "targets.delete.v1", rule: forAdminsInPerson, mutates: true, unlisted: true,
			route: "DELETE /action-targets/{name}", args: testbed.Args{"name": someTarget}},
		{tool: "targets.list.v1", rule: forAdminsInPerson, unlisted: true, route: "GET /action-targets"},
		{tool: "deliveries.failed.v1", rule: forAdmins, unlisted: true, route: "GET /failed-deliveries"},
	}
}

func (w *permissionWorld) policyRows() []permissionRow {
	agent := testbed.Args{"name": w.someAgent.Name}
	// Nobody but an administrator may know of a call by the first one's agent.
	const forDeciders permissionRule = "hhhhh nnnnny h"
	asker := w.server.Agent()
	w.server.Admin.Put("/agents/"+asker.Name+"/policy", testbed.Args{"approve": []string{"runs.*"}}).OK()
	pending := func() testbed.Args {
		asker.Mutate("runs.start.v1", testbed.Args{"purpose": "try"}).Fails("approval_pending")
		return testbed.Args{"id": w.server.Admin.Get("/approvals?limit=1").OK().Text("approvals.0.id")}
	}
	return []permissionRow{
		{tool: "agents.get_policy.v1", rule: forAdmins, unlisted: true, route: "GET /agents/{name}/policy",
			args: agent},
		{tool: "agents.set_policy.v1", rule: forAdminsInPerson, mutates: true, unlisted: true,
			route: "PUT /agents/{name}/policy", args: agent},
		{tool: "agents.explain.v1", rule: forAdminsInPerson, unlisted: true, route: "GET /agents/{name}/tools/{tool}",
			args: agent.With("tool", "list_runs")},
		{tool: "plugins.metrics.v1", rule: forAdmins, unlisted: true, route: "GET /plugin-metrics"},
		{tool: "approvals.list.v1", rule: forPeople, unlisted: true, route: "GET /approvals"},
		{tool: "approvals.get.v1", rule: forDeciders, unlisted: true, route: "GET /approvals/{id}",
			args: pending()},
		{tool: "approvals.approve.v1", rule: forDeciders, mutates: true, unlisted: true,
			route: "POST /approvals/{id}/approve", args: pending()},
		{tool: "approvals.deny.v1", rule: forDeciders, mutates: true, unlisted: true,
			route: "POST /approvals/{id}/deny", args: pending()},
	}
}
