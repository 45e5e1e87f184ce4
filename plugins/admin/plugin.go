// Package admin is the plugin that lets administrators manage people and see
// what agents did. Nobody else is shown its tools or can call them.
package admin

import "github.com/mortise/mortise/sdk"

// Plugin returns the plugin's declarations.
func Plugin() *sdk.Plugin {
	return sdk.New("admin", "1.0.0", sdk.About("People, agents, runs, the audit log and metrics"),
		sdk.Audit, sdk.ManagePeople,
		sdk.Query("admin.list_users.v1", "List people, the disabled too.", listUsers,
			forAdmins("admin_list_users", "List people")...),
		sdk.Mutation("admin.create_user.v1", "Create a person, with no password yet.", createUser,
			forAdmins("admin_create_user", "Create a person")...),
		sdk.Mutation("admin.set_user_enabled.v1",
			"Enable a person, or disable them, which ends their credentials and suspends their agents.", setUserEnabled,
			forAdmins("admin_set_user_enabled", "Enable or disable a person")...),
		sdk.Mutation("admin.end_sign_ins.v1", "Sign a person out of every browser.", endSignIns,
			forAdmins("admin_end_sign_ins", "End a person's sign-ins")...),
		sdk.Query("admin.list_agents.v1", "List agents, with their owners, channels and last use.", listAgents,
			forAdmins("admin_list_agents", "List agents")...),
		sdk.Query("admin.list_runs.v1", "List everybody's runs, newest first.", listRuns,
			forAdmins("admin_list_runs", "List all runs")...),
		sdk.Query("admin.get_run.v1", "Get anybody's run and its events, oldest first.", getRun,
			forAdmins("admin_get_run", "Get any run")...),
		sdk.Query("admin.audit_log.v1", "Read the log of changes and refusals, newest first.", auditLog,
			forAdmins("admin_audit_log", "Read the audit log")...),
		sdk.Query("admin.site_metrics.v1", "Get the installation's counts and this node's calls by tool.", siteMetrics,
			forAdmins("admin_site_metrics", "Get site metrics")...),
	)
}

func forAdmins(portableName, title string) []sdk.ToolOption {
	return []sdk.ToolOption{sdk.Portable(portableName), sdk.Title(title), sdk.ForAdmins}
}
