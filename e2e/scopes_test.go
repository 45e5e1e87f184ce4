package e2e

import (
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func changeScope(who *testbed.Caller, scopeID, field string, value any) *testbed.Reply {
	return who.Mutate("probe.change_scope.v1", testbed.Args{"id": scopeID, field: value})
}

func joinScope(who *testbed.Caller, scopeID string) *testbed.Reply {
	return who.Mutate("probe.join.v1", testbed.Args{"id": scopeID})
}

func (o *probeOrg) show(who *testbed.Caller) *testbed.Reply {
	return who.Call("probe.org.v1", testbed.Args{"org": o.name})
}

func (o *probeOrg) createProject(who *testbed.Caller, name string) *testbed.Reply {
	return who.Mutate("probe.create_scope.v1", testbed.Args{"kind": "project", "name": name, "parent_id": o.id})
}

func (o *probeOrg) showProject(who *testbed.Caller, name string) *testbed.Reply {
	return who.Call("probe.project.v1", testbed.Args{"org": o.name, "project": name})
}

// addTask writes in a project, which is not the scope of the tool's guard.
func (o *probeOrg) addTask(who *testbed.Caller, projectID, title string) *testbed.Reply {
	return who.Call("probe.add.v1", o.adding(titled(title)).With("collection", "tasks").With("scope_id", projectID))
}

func findTasks(who *testbed.Caller) *testbed.Reply {
	return who.Call("probe.find.v1", testbed.Args{"collection": "tasks"})
}

func TestScopeIsFoundByNameOrIDAndItsNameIsTakenOnce(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		for _, name := range []string{org.name, "#" + strings.ToUpper(org.name), org.id} {
			org.owner.Call("probe.org.v1", testbed.Args{"org": name}).OK().Expect("id", org.id).Expect("role", "owner")
		}
		create := func(kind, name string) *testbed.Reply {
			return org.owner.Mutate("probe.create_scope.v1", testbed.Args{"kind": kind, "name": name})
		}
		create("org", strings.ToUpper(org.name)).Fails("conflict")
		create("club", org.name).Fails("conflict")
		s.Channel(testbed.Args{"name": org.name})
		for _, name := range []string{"two words", "-dash", "#", strings.Repeat("n", 65), org.id} {
			create("org", name).Fails("invalid_argument", "name")
		}

		contested, created := testbed.Name("org"), 0
		for _, reply := range allAtOnce(8, func(int) *testbed.Reply { return create("org", contested) }) {
			if reply.Succeeded() {
				created++
			} else {
				reply.Fails("conflict")
			}
		}
		if created != 1 {
			t.Errorf("%d calls created a scope of one name", created)
		}

		changeScope(org.owner, org.id, "name", contested).Fails("conflict")
		changeScope(org.owner, org.id, "name", testbed.Name("renamed")).OK()
		org.show(org.owner).Fails("not_found")
		create("club", org.name).OK()
	})
}

func TestHiddenScopeLooksLikeNoScope(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org, stranger := newOrg(t, s), s.Agent()
		hidden := org.show(stranger).Fails("not_found")
		stranger.Call("probe.grants.v1", testbed.Args{"id": org.id}).OK().Expect("items.#", 0)
		grantRole(stranger, org.id, stranger, "owner").Fails("not_found")

		org.owner.Mutate("probe.delete_scope.v1", testbed.Args{"id": org.id}).OK()
		if absent := org.show(stranger); absent.Body != hidden.Body {
			t.Errorf("hidden: %v\nabsent: %v", hidden, absent)
		}
	})
}

func TestAdministratorsEnterOnlyTheKindsThatLetThem(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		club := org.owner.Mutate("probe.create_scope.v1", testbed.Args{"kind": "club"}).OK().Text("id")

		org.show(s.Admin).Fails("not_found")
		grantRole(s.Admin, org.id, s.Admin, "owner").Fails("not_found")
		s.Admin.Call("probe.grants.v1", testbed.Args{"id": club}).OK().Expect("items.#", 1)
		changeScope(s.Admin, club, "archived", true).OK()
	})
}

func TestParentsRolesCarryDownAsTheKindSays(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		guest, manager := org.agent("guest"), org.agent("manager")
		member, creator := org.agent("member"), org.agent("member")
		org.createProject(guest, "site").Fails("forbidden", "member")
		org.createProject(s.Agent(), "site").Fails("not_found")
		project := org.createProject(creator, "site").OK().Text("id")
		org.createProject(member, "site").Fails("conflict")
		org.addTask(creator, project, "paint").OK()
		org.addTask(member, project, "meddle").Fails("forbidden", "lead")

		for who, role := range map[*testbed.Caller]string{
			member: "reader", manager: "reader", org.owner: "lead", creator: "lead",
		} {
			org.showProject(who, "site").OK().Expect("role", role)
			findTasks(who).OK().Expect("items.#.title", []string{"paint"})
		}
		org.showProject(guest, "site").Fails("not_found")
		findTasks(guest).OK().Expect("items.#", 0)

		outsider := s.Agent()
		grantRole(creator, project, outsider, "writer").OK()
		org.showProject(outsider, "site").OK().Expect("role", "writer")
		org.show(outsider).Fails("not_found")

		revokeRole(org.owner, org.id, member).OK()
		org.showProject(member, "site").Fails("not_found")
		findTasks(member).OK().Expect("items.#", 0)
	})
}

func TestMovedScopeTakesItsRecordsAndItsNewParentsRoles(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		from := newOrg(t, s)
		to, foreign := newOrgOf(t, s, from.owner), newOrg(t, s)
		left, gained := from.agent("member"), to.agent("member")
		project := from.createProject(from.owner, "site").OK().Text("id")
		from.addTask(from.owner, project, "paint").OK()
		findTasks(left).OK().Expect("items.#", 1)
		findTasks(gained).OK().Expect("items.#", 0)

		namesake := to.createProject(to.owner, "site").OK().Text("id")
		changeScope(from.owner, project, "parent_id", to.id).Fails("conflict")
		changeScope(from.owner, project, "parent_id", foreign.id).Fails("not_found")
		if reply := changeScope(from.owner, project, "parent_id", project); reply.Succeeded() {
			t.Errorf("a project became its own parent; %v", reply)
		}
		changeScope(to.owner, namesake, "name", "other").OK()
		changeScope(from.owner, project, "parent_id", to.id).OK()

		findTasks(left).OK().Expect("items.#", 0)
		findTasks(gained).OK().Expect("items.#", 1)
		from.showProject(from.owner, "site").Fails("not_found")
		to.showProject(gained, "other").OK().Expect("id", namesake)
		children := testbed.Args{"kind": "project", "parent_id": to.id}
		gained.Call("probe.scopes.v1", children).OK().Expect("items.#.name", []string{"other", "site"})
	})
}

func TestOfferedGrantGivesNothingUntilItIsAccepted(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		org.add(titled("inside"))
		invited, declining := s.Agent(), s.Agent()
		for _, who := range []*testbed.Caller{invited, declining} {
			offer := testbed.Args{"id": org.id, "username": who.Username, "role": "manager", "offer": true}
			org.owner.Mutate("probe.grant.v1", offer).OK()
		}
		org.show(invited).OK().Expect("role", "")
		invited.Call("probe.find.v1", nil).OK().Expect("items.#", 0)
		invited.Call("probe.add.v1", org.adding(titled("early"))).Fails("forbidden")
		grantRole(invited, org.id, invited, "manager").Fails("forbidden")

		joinScope(invited, org.id).OK()
		org.show(invited).OK().Expect("role", "manager")
		invited.Call("probe.find.v1", nil).OK().Expect("items.#", 1)

		revokeRole(declining, org.id, declining).OK()
		joinScope(declining, org.id).Fails("not_found")
	})
}

func TestPublicScopeIsOpenToPeopleAndNotToAgents(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		joiner, visitor, agent := s.Person(), s.Admin, s.Agent()
		joinScope(joiner, org.id).Fails("not_found")

		changeScope(org.owner, org.id, "public", true).OK()
		org.show(agent).Fails("not_found")
		joinScope(agent, org.id).Fails("not_found")
		org.show(visitor).OK().Expect("role", "guest")
		joiner.Call("probe.add.v1", org.adding(titled("early"))).Fails("forbidden")
		joinScope(joiner, org.id).OK()
		joiner.Call("probe.add.v1", org.adding(titled("joined"))).OK()

		changeScope(org.owner, org.id, "public", false).OK()
		org.show(visitor).Fails("not_found")
		org.show(joiner).OK().Expect("role", "member")
	})
}

func TestNobodyGivesOrChangesAGrantAboveTheirOwnRole(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		member, manager := org.agent("member"), org.agent("manager")
		secondOwner, newcomer := org.agent("owner"), s.Agent()

		grantRole(member, org.id, newcomer, "guest").Fails("forbidden", "manager")
		revokeRole(member, org.id, manager).Fails("forbidden")
		changeScope(member, org.id, "public", true).Fails("forbidden")
		member.Mutate("probe.delete_scope.v1", testbed.Args{"id": org.id}).Fails("forbidden")

		grantRole(manager, org.id, newcomer, "owner").Fails("forbidden")
		grantRole(manager, org.id, manager, "owner").Fails("forbidden")
		grantRole(manager, org.id, secondOwner, "guest").Fails("forbidden")
		revokeRole(manager, org.id, secondOwner).Fails("forbidden")
		grantRole(manager, org.id, newcomer, "emperor").Fails("invalid_argument", "guest, member, manager, owner")
		org.show(newcomer).Fails("not_found")
		org.show(secondOwner).OK().Expect("role", "owner")

		grantRole(manager, org.id, newcomer, "manager").OK()
		revokeRole(member, org.id, member).OK()
		org.show(member).Fails("not_found")
	})
}

func TestLastOwnerStaysEvenWhenAllLeaveAtOnce(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		offer := testbed.Args{"id": org.id, "username": s.Agent().Username, "role": "owner", "offer": true}
		org.owner.Mutate("probe.grant.v1", offer).OK()
		revokeRole(org.owner, org.id, org.owner).Fails("conflict", "owner")
		grantRole(org.owner, org.id, org.owner, "member").Fails("conflict", "owner")

		owners := []*testbed.Caller{org.owner, org.agent("owner"), org.agent("owner"), org.agent("owner")}
		stayed := 0
		leave := func(i int) *testbed.Reply { return revokeRole(owners[i], org.id, owners[i]) }
		for i, reply := range allAtOnce(len(owners), leave) {
			if !reply.Succeeded() {
				stayed++
				reply.Fails("conflict", "owner")
				org.show(owners[i]).OK().Expect("role", "owner")
			}
		}
		if stayed != 1 {
			t.Errorf("%d owners stayed, want 1", stayed)
		}
	})
}

func TestArchivedScopeAndItsChildrenAreReadOnly(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		id := org.add(titled("kept"))[0]
		project := org.createProject(org.owner, "site").OK().Text("id")
		leaving, dismissed := org.agent("member"), org.agent("member")
		changeScope(org.owner, org.id, "archived", true).OK()

		for _, refused := range []*testbed.Reply{
			org.owner.Call("probe.add.v1", org.adding(titled("new"))),
			org.replace(org.owner, "items", id, titled("changed")),
			org.remove(org.owner, "items", id),
			org.owner.Mutate("probe.vote.v1", testbed.Args{"id": id, "by": 1}),
			org.addTask(org.owner, project, "new"),
			org.createProject(org.owner, "another"),
			changeScope(org.owner, org.id, "public", true),
			changeScope(org.owner, project, "name", "renamed"),
			grantRole(org.owner, org.id, s.Agent(), "guest"),
		} {
			refused.Fails("conflict", "archived")
		}
		org.holds("kept")
		revokeRole(leaving, org.id, leaving).OK()
		revokeRole(org.owner, org.id, dismissed).OK()

		changeScope(org.owner, org.id, "archived", false).OK()
		org.addTask(org.owner, project, "restored").OK()
	})
}

func TestDeletedScopeHidesItsSubtreeAndFreesItsName(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		id := org.add(titled("gone"))[0]
		project := org.createProject(org.owner, "site").OK().Text("id")
		org.addTask(org.owner, project, "gone").OK()
		member, outsider := org.agent("member"), s.Agent()
		grantRole(org.owner, project, outsider, "lead").OK()
		findTasks(outsider).OK().Expect("items.#", 1)

		changeScope(org.owner, org.id, "archived", true).OK()
		org.owner.Mutate("probe.delete_scope.v1", testbed.Args{"id": org.id}).OK()

		org.owner.Call("probe.get.v1", testbed.Args{"id": id}).Fails("not_found")
		org.owner.Call("probe.find.v1", nil).OK().Expect("items.#", 0)
		findTasks(outsider).OK().Expect("items.#", 0)
		outsider.Call("probe.scopes.v1", testbed.Args{"kind": "project"}).OK().Expect("items.#", 0)
		changeScope(outsider, project, "name", "rescued").Fails("not_found")

		outsider.Mutate("probe.create_scope.v1", testbed.Args{"kind": "org", "name": org.name}).OK()
		outsider.Call("probe.find.v1", nil).OK().Expect("items.#", 0)
		org.show(member).Fails("not_found")
	})
}
