package runnerapi

import (
	"context"
	"fmt"
	"net/http"
)

// Ping returns an error unless the runner answers.
func (c *Client) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+c.address.String()+PathPing, http.NoBody)
	if err != nil {
		return fmt.Errorf("ping runner at %s: %w", c.address, err)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("ping runner at %s: %w", c.address, err)
	}
	return response.Body.Close()
}
