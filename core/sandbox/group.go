package sandbox

// A Group is a program and the processes that it has started.
type Group struct {
	// Leader is the program's process id, and that of its process group.
	Leader int
	// Alone is set if the leader cannot start processes, which saves the search.
	Alone bool
}

// Usage is what a group takes of the machine at one moment.
type Usage struct {
	Processes int
	Threads   int
	// MemoryBytes is resident or swapped, without what files back.
	MemoryBytes int64
}
