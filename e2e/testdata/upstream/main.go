// Upstream is an MCP server on its standard streams, for the bridge to mount.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	if complaint := os.Getenv("COMPLAINT"); complaint != "" {
		log.Fatal("cannot use ", complaint)
	}
	s := server.NewMCPServer("upstream", "1")
	add := func(name string, answer func() string) {
		s.AddTool(mcp.NewTool(name), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultStructuredOnly(map[string]string{"text": answer()}), nil
		})
	}
	add("environment", func() string { return strings.Join(os.Environ(), "\n") })
	add("exit", func() string {
		os.Exit(3)
		return ""
	})
	add("flood", func() string {
		for {
			_, _ = os.Stdout.WriteString(strings.Repeat("x", 1<<20))
		}
	})
	if err := server.ServeStdio(s); err != nil {
		log.Fatal(err)
	}
}
