// Compiles a request in protobuf JSON and prints the context and its fingerprint.
//
// Run `buf generate` in the repository's root first, then here:
//
//	go mod tidy && go run . 127.0.0.1:50051 ../compile-request.json
package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"

	pb "example.com/sample/gen/trusted_context/v1"
)

// A response can be larger than its request, and gRPC takes only 4 MiB by default.
const maxResponseBytes = 64 << 20

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: sample HOST:PORT REQUEST.json")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(address, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	request := &pb.CompileRequest{}
	if err := protojson.Unmarshal(text, request); err != nil {
		return err
	}

	// This works on every grpc-go 1.x. New ones prefer grpc.NewClient with insecure.NewCredentials().
	connection, err := grpc.Dial(address, grpc.WithInsecure())
	if err != nil {
		return err
	}
	defer connection.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	client := pb.NewContextCompilerServiceClient(connection)
	response, err := client.Compile(ctx, request, grpc.MaxCallRecvMsgSize(maxResponseBytes))
	if err != nil {
		return err
	}

	if fmt.Sprintf("%x", sha256.Sum256([]byte(response.Context))) != response.Fingerprint {
		return errors.New("the fingerprint is not the SHA-256 of the context that arrived")
	}
	output := json.NewEncoder(os.Stdout)
	output.SetEscapeHTML(false)
	output.SetIndent("", "  ")
	return output.Encode(map[string]string{"context": response.Context, "fingerprint": response.Fingerprint})
}
