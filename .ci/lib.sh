# shellcheck shell=bash
# Shared by the scripts in this directory. Sourcing it enables strict error handling, changes to the root of the
# checkout, and creates temp_dir, which is removed on exit.
set -euo pipefail
shopt -s inherit_errexit

cd "$(dirname "${BASH_SOURCE[0]}")/.."
export GOWORK=off
# shellcheck disable=SC2034 # the scripts that source this file use it
checkout_dir=$PWD
root_module=$(go list -m)
temp_dir=$(mktemp -d)
trap 'rm -rf "$temp_dir"' EXIT

# The first release. It has no tag, and all of its contrib directory is one module.
first_release_commit=b3bf7e6b3c4f324917178d3d3561c25a060bb56a

# fail_check MESSAGE... prints each MESSAGE on a line of its own, and exits with status 1.
fail_check() {
	printf '%s\n' "$@" >&2
	exit 1
}

# run_step COMMAND... prints a heading with the elapsed time, then runs COMMAND.
run_step() {
	printf '\n== [%ds] %s\n' "$SECONDS" "$*"
	"$@"
}

# list_modules prints the directory of each module under the current directory. The first is ".".
list_modules() {
	find . -name go.mod -not -path '*/testdata/*' -not -path '*/.*/*' | sed 's|/go.mod$||; s|^\./||' | LC_ALL=C sort
}

# list_contrib_modules prints the directory of each module except the root.
list_contrib_modules() {
	list_modules | sed '/^\.$/d'
}

# list_importable_modules prints the directory of each module that users may import.
list_importable_modules() {
	list_modules | sed '\|^contrib/integration$|d'
}

# get_latest_release prints the latest v* tag in the history of HEAD or, if there is none, first_release_commit.
get_latest_release() {
	git describe --tags --abbrev=0 --match 'v*' 2>/dev/null || echo "$first_release_commit"
}

# serve_local_repository makes the go command fetch this project's modules from a temporary git repository, whose
# default branch is HEAD. It then sends no request about them to a module proxy, checksum database or git host.
serve_local_repository() {
	git init --quiet --bare --initial-branch main "$temp_dir/repository"
	git push --quiet "$temp_dir/repository" HEAD:refs/heads/main 'refs/tags/v*:refs/tags/v*'

	# The go command also looks up each prefix of a module path, so the pattern is the parent of root_module.
	export GONOPROXY=${root_module%/*}
	export GONOSUMDB=$GONOPROXY
	export GIT_CONFIG_COUNT=1
	export GIT_CONFIG_KEY_0=url.file://$temp_dir/repository.insteadOf
	export GIT_CONFIG_VALUE_0=https://$root_module
}
