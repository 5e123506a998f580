//! The tools that run no tests, by role.

use super::{Changes, Prints, Role, Tool};

const fn looker(role: Role) -> Tool {
    Tool { changes: Changes::Nothing, ..Tool::new(role) }
}

const fn all_clear(patterns: &'static [&'static str]) -> Prints {
    Prints { all_clear: patterns, ..Prints::NOTHING }
}

const CHECKER: Tool = looker(Role::Checker);
const TYPE_CHECKER: Tool = Tool { checks_types: true, ..CHECKER };
const BUILDER: Tool = looker(Role::Builder);
const TASK_RUNNER: Tool = Tool { runs_tasks: true, ..Tool::new(Role::Builder) };
const READER: Tool = looker(Role::Reader);
const WRITER: Tool = Tool::new(Role::Writer);
const GLUE: Tool = Tool { is_plumbing: true, ..looker(Role::Glue) };

#[rustfmt::skip]
pub(super) const OTHERS: &[Tool] = &[
    Tool {
        calls: &[
            "bandit", "biome check", "biome ci", "biome lint", "cargo clippy", "checkstyle", "clang-tidy", "codespell", "cppcheck",
            "deno lint", "eslint", "flake8", "go vet", "golangci-lint", "next lint", "oxlint", "phpcs", "phpstan", "psalm", "pylint",
            "semgrep", "shellcheck", "staticcheck", "stylelint", "yamllint",
        ],
        prints: all_clear(&[r"(?i)\b(0|no) (errors|failures|issues)\b"]),
        ..CHECKER
    },
    Tool { calls: &["rubocop"], rewrites_with: &["-a", "-A", "--autocorrect"], prints: all_clear(&[r", no offenses detected"]), ..CHECKER },
    Tool { calls: &["ruff"], prints: all_clear(&[r"(?i)\ball (checks|tests) passed"]), ..CHECKER },
    Tool { calls: &["cargo check", "compileall", "deno check", "mypy", "py_compile", "pyright"], ..TYPE_CHECKER },
    Tool { calls: &["tsc", "tsgo", "vue-tsc"], watches_with: &["-w"], ..TYPE_CHECKER },
    Tool { calls: &["lint-staged", "pre-commit run", "vue-cli-service lint"], changes: Changes::Sources, ..CHECKER },

    Tool {
        calls: &[
            "black", "cargo fix", "cargo fmt", "deno fmt", "dotnet format", "dprint fmt", "go fmt", "gts fix", "isort", "mix format", "oxfmt",
            "php-cs-fixer fix", "phpcbf", "pint", "pyupgrade", "rector", "ruff format", "rustfmt", "sort-package-json", "stylua", "taplo fmt",
            "ultracite fix",
        ],
        changes: Changes::Sources,
        ..Tool::new(Role::Formatter)
    },
    Tool { calls: &["biome format", "gofmt", "gofumpt", "goimports", "prettier", "shfmt"], rewrites_with: &["-w"], ..looker(Role::Formatter) },
    Tool { calls: &["autoflake", "autopep8", "clang-format", "yapf"], rewrites_with: &["-i", "--in-place"], ..looker(Role::Formatter) },

    Tool {
        calls: &[
            "bazel build", "c++", "cc", "clang", "clang++", "cmake --build", "dotnet build", "flutter build", "g++", "gcc", "go build",
            "javac", "mix compile", "next build", "swift build", "vite build", "xcodebuild", "zig build",
        ],
        prints: all_clear(&[r"(?i)\bbuild succe|\bcompiled successfully"]),
        ..BUILDER
    },
    Tool { calls: &["cargo build"], takes_long: true, prints: all_clear(&[r"^\s*Finished .*target"]), ..BUILDER },
    Tool { calls: &["gmake", "make", "ninja"], shows_successes: true, ..TASK_RUNNER },
    Tool { calls: &["gradle", "gradlew", "mvn", "mvnw"], ..TASK_RUNNER },

    Tool {
        calls: &["ab", "cargo fuzz", "cargo mutants", "configure", "git bisect", "hey", "k6", "locust", "mutmut", "nc -z", "nmap", "siege", "vegeta", "wrk"],
        ..Tool::new(Role::Prober)
    },
    Tool { calls: &["stryker"], takes_long: true, ..Tool::new(Role::Prober) },

    Tool {
        calls: &[
            "artisan serve", "celery worker", "flask run", "gunicorn", "http-server", "http.server", "hugo server", "jekyll serve",
            "manage.py runserver", "mix phx.server", "mkdocs serve", "mongod", "next dev", "next start", "ng serve", "nginx",
            "php -S", "postgres", "puma", "rails s", "rails server", "redis-server", "supervisord", "uvicorn", "vite", "webpack serve",
        ],
        ..Tool::new(Role::Server)
    },
    Tool { calls: &["cargo watch", "cypress open", "nodemon", "ptw", "watchexec"], is_watcher: true, ..Tool::new(Role::Server) },

    Tool { calls: &["code --wait", "ed", "editor", "emacs", "emacsclient", "hx", "micro", "nano", "nvim", "pico", "vi", "vim", "vim.basic", "vim.tiny"], ..Tool::new(Role::Editor) },
    Tool { calls: &["less", "man", "more", "most", "pager", "zless"], ..looker(Role::Pager) },

    Tool { calls: &["cat", "head", "tail"], is_plumbing: true, ..READER },
    Tool { calls: &["grep"], is_plumbing: true, is_condition: true, takes_pattern: true, ..READER },
    Tool { calls: &["ag", "awk", "egrep", "fgrep", "gawk", "jq", "rg", "sed", "yq", "zgrep"], takes_pattern: true, ..READER },
    Tool {
        calls: &[
            "bat", "bzcat", "column", "cut", "diff", "dmesg", "docker compose logs", "docker logs", "gh run view", "git blame", "git diff",
            "git grep", "git log", "git show", "gunzip -c", "gzip -c", "hexdump", "journalctl", "kubectl logs", "nl", "od", "pv", "sort",
            "strings", "tac", "tr", "uniq", "unzip -p", "xxd", "xz -c", "xzcat", "zcat", "zstdcat",
        ],
        ..READER
    },

    Tool {
        calls: &["cmp", "du", "fd", "file", "find", "git ls-files", "git rev-parse", "git status", "ls", "readlink", "realpath", "stat", "tree", "wc", "which"],
        ..looker(Role::Lister)
    },
    Tool { calls: &["find -delete", "find -exec", "find -execdir"], ..Tool::new(Role::Lister) },

    Tool { calls: &["cp", "ln"], changes: Changes::Destination, is_plumbing: true, ..WRITER },
    Tool { calls: &["mv", "rm", "touch"], changes: Changes::Operands, is_plumbing: true, ..WRITER },
    Tool { calls: &["perl -i", "sed --in-place", "sed -i"], changes: Changes::InPlace, ..WRITER },
    Tool { calls: &["patch"], changes: Changes::Patched, ..WRITER },
    Tool {
        calls: &[
            "git am", "git apply", "git checkout", "git cherry-pick", "git clean", "git merge", "git mv", "git rebase", "git reset",
            "git restore", "git revert", "git rm", "git stash", "git switch", "go generate", "go mod tidy", "go mod vendor",
        ],
        changes: Changes::Sources,
        ..WRITER
    },
    Tool {
        calls: &[
            "convert", "dd", "ffmpeg", "gpg --decrypt", "gpg --sign", "gpg -d", "gzip", "install", "magick", "mongoimport", "mysqldump",
            "openssl -out", "pandoc", "pg_dump", "pg_restore", "psql -f", "redis-cli --pipe", "redis-cli hset", "redis-cli lpush",
            "redis-cli rpush", "redis-cli sadd", "redis-cli set", "rsync", "tar", "xz", "zip", "zstd",
        ],
        ..WRITER
    },

    Tool {
        calls: &[
            "apt", "apt-get", "brew", "bun install", "bundle install", "cargo install", "composer install", "composer update", "gem install",
            "go get", "go install", "make install", "mix deps.get", "npm ci", "npm i", "npm install", "pip install", "pip3 install",
            "pdm install", "pipenv install", "pnpm i", "pnpm install", "poetry install", "uv add", "uv pip", "uv sync", "yarn install",
        ],
        ..Tool::new(Role::Installer)
    },

    Tool { calls: &["curl --output", "curl -O", "curl -o", "docker pull", "git clone", "git pull", "podman pull", "wget"], ..Tool::new(Role::Downloader) },
    Tool { calls: &["git fetch"], ..looker(Role::Downloader) },

    Tool {
        calls: &["cargo publish", "codecov", "coveralls", "curl --upload-file", "curl -T", "docker push", "gem push", "git push", "npm publish", "pnpm publish", "podman push", "yarn publish"],
        ..looker(Role::Uploader)
    },
    Tool { calls: &["helm install", "kubectl apply", "lftp", "rclone", "scp", "sftp"], ..Tool::new(Role::Uploader) },
    Tool { calls: &["aws s3 cp", "aws s3 sync", "gsutil cp", "gsutil rsync", "twine upload"], shows_successes: true, ..Tool::new(Role::Uploader) },

    Tool { calls: &["curl", "gh", "npm audit", "pnpm audit", "yarn audit"], ..looker(Role::Remote) },
    Tool { calls: &["gh run watch"], takes_long: true, ..looker(Role::Remote) },
    Tool { calls: &["aws", "az", "gcloud", "helm", "http", "ssh"], ..Tool::new(Role::Remote) },

    Tool { calls: &["docker", "docker-compose", "kubectl", "podman", "vagrant"], ..Tool::new(Role::Containers) },
    Tool { calls: &["docker build", "docker buildx build", "docker compose build", "docker-compose build"], takes_long: true, ..Tool::new(Role::Containers) },

    Tool { calls: &["git"], ..looker(Role::Client) },
    Tool { calls: &["gpg", "mariadb", "mongosh", "mysql", "openssl", "psql", "redis-cli", "sqlite3"], ..Tool::new(Role::Client) },

    Tool {
        calls: &[
            ":", "basename", "break", "cd", "code", "continue", "date", "df", "dirname", "echo", "env", "exit", "export", "false", "kill",
            "lsof", "mkdir", "open", "pkill", "popd", "printenv", "printf", "ps", "pushd", "pwd", "read", "return", "seq", "set", "sleep",
            "true", "type", "uname", "wait", "whoami", "yes",
        ],
        ..GLUE
    },
    Tool { calls: &[".", "source"], changes: Changes::Unknown, ..GLUE },
    Tool { calls: &["[", "test"], is_condition: true, ..GLUE },
    Tool { calls: &["tee"], changes: Changes::Operands, ..GLUE },
];
