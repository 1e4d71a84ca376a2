//! `docker run` and its look-alikes.

use super::{Launch, Requirement, Word, flags::Flags};

const GLOBAL_VALUED: &str = "-H --host -c --context --config -l --log-level --connection --url";
pub(super) const RUN_VALUED: &str = "-e --env --env-file -v --volume --mount --name -p --publish --network --net -u --user -w \
    --workdir --entrypoint --cap-add --cap-drop --security-opt --device --pid --ipc --uts --userns --cgroupns \
    --add-host -l --label --label-file -m --memory --memory-swap --cpus -c --cpu-shares --cpuset-cpus --platform \
    --pull --restart -h --hostname --dns --dns-search --tmpfs --ulimit --shm-size --gpus --group-add --log-driver \
    --log-opt --volumes-from --link --expose --runtime --stop-signal --stop-timeout --sysctl --pids-limit -a \
    --attach --network-alias --ip --ip6 --mac-address --cidfile --health-cmd --health-interval --health-retries \
    --health-timeout --health-start-period --annotation --secret --pod --cgroup-parent --detach-keys --isolation \
    --memory-reservation --oom-score-adj --storage-opt --volume-driver --domainname --dns-option --cpu-quota \
    --cpu-period --device-cgroup-rule";

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Container {
    pub mounts: Vec<Mount>,
    /// The flags that change its isolation, as `--flag` or `--flag=value`.
    pub isolation: Vec<Word>,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Mount {
    /// The path on the host, or a volume's name.
    pub source: Word,
    pub is_read_only: bool,
}

/// Notes the container that `arguments` start, and returns the command that runs inside it.
pub(super) fn read(launch: &mut Launch, arguments: &[Word]) -> Option<Vec<Word>> {
    let outer = Flags::read(arguments, GLOBAL_VALUED);
    let outer = outer.after("container").map_or(outer, |rest| Flags::read(rest, ""));
    if let Some(exec) = outer.after("exec") {
        return Flags::read(exec, RUN_VALUED).rest.get(1..).map(<[Word]>::to_vec);
    }
    let flags = Flags::read(outer.after("run")?, RUN_VALUED);

    let mut container = Container::default();
    container.mounts.extend(flags.values("-v --volume").filter_map(volume));
    container.mounts.extend(flags.values("--mount").filter_map(mount));
    for name in ["--privileged", "--cap-add", "--security-opt", "--pid", "--ipc", "--userns", "--network", "--net"] {
        container.isolation.extend(flags.values(name).map(|value| match value.text.as_str() {
            "" | "true" => value.part(name),
            text => value.part(&format!("{name}={text}")),
        }));
    }
    launch.containers.push(container);
    launch.assignments.extend(flags.values("-e --env").filter(|word| word.text.contains('=')).cloned());

    let (image, command) = flags.rest.split_first()?;
    launch.packages.extend(Requirement::image(image));
    Some(flags.values("--entrypoint").chain(command).cloned().collect())
}

/// `SOURCE:TARGET[:OPTIONS]`. The colons of a drive letter and of `${env:NAME}` part nothing.
fn volume(word: &Word) -> Option<Mount> {
    let text = word.text.as_str();
    let mut braces = 0;
    let end = text.char_indices().position(|(at, c)| {
        braces += i32::from(c == '{') - i32::from(c == '}');
        c == ':' && braces == 0 && !(at == 1 && text.starts_with(char::is_alphabetic) && text[2..].contains(':'))
    });
    let source: String = text.chars().take(end?).collect();
    let is_read_only = text.rsplit(':').next()?.split(',').any(|option| option == "ro");
    Some(Mount { source: word.part(&source), is_read_only })
}

/// `type=bind,source=…,target=…[,readonly]`.
fn mount(word: &Word) -> Option<Mount> {
    let options = || word.text.split(',').map(|option| option.split_once('=').unwrap_or((option, "true")));
    let (_, source) = options().find(|(name, _)| matches!(*name, "source" | "src"))?;
    let is_read_only =
        options().any(|(name, value)| matches!(name, "readonly" | "ro") && matches!(value, "true" | "1"));
    Some(Mount { source: word.part(source), is_read_only })
}
