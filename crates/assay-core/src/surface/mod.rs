//! A surface: everything that a server declares about itself.

mod canonical;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

use crate::{Digest, json, redact::Secrets, text};

named_enum! {
    /// One of the four lists, named by its key in a result.
    pub enum List {
        Tools = "tools",
        Resources = "resources",
        ResourceTemplates = "resourceTemplates",
        Prompts = "prompts",
    }
}

impl List {
    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Resources => "resources/list",
            Self::ResourceTemplates => "resources/templates/list",
            Self::Prompts => "prompts/list",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Tools => "tool",
            Self::Resources => "resource",
            Self::ResourceTemplates => "resource template",
            Self::Prompts => "prompt",
        }
    }

    /// What a client asks for `item` by.
    pub fn identity(self, item: &Value) -> &str {
        let address = match self {
            Self::Resources => item["uri"].as_str(),
            Self::ResourceTemplates => item["uriTemplate"].as_str(),
            Self::Tools | Self::Prompts => None,
        };
        address.unwrap_or(field(item, "name"))
    }

    pub fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources | Self::ResourceTemplates => "resources",
            Self::Prompts => "prompts",
        }
    }
}

/// A surface as it came over the wire. Its items stay unparsed, so that a server that has not
/// changed costs one hash.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    pub server_info: Value,
    pub capabilities: Value,
    pub instructions: Value,
    /// Fields of the handshake's result that no revision defines.
    pub extra: Map<String, Value>,
    /// Indexed by [`List`].
    pub items: [Vec<Box<RawValue>>; 4],
}

impl Listing {
    /// Equal fingerprints mean equal surfaces; unequal ones may differ only in order or spacing.
    pub fn fingerprint(&self) -> Digest {
        let lengths = self.items.each_ref().map(Vec::len);
        let head = json::compact(&(&self.server_info, &self.capabilities, &self.instructions, &self.extra, lengths));
        let items = self.items.iter().flatten().map(|item| item.get().as_bytes());
        Digest::of_parts([head.as_bytes()].into_iter().chain(items))
    }

    pub fn into_surface(self) -> Surface {
        let [tools, resources, resource_templates, prompts] =
            self.items.map(|items| items.iter().map(|item| read_item(item)).collect());
        Surface {
            server_info: self.server_info,
            capabilities: self.capabilities,
            instructions: self.instructions,
            extra: self.extra,
            tools,
            resources,
            resource_templates,
            prompts,
        }
    }
}

/// An item that no `Value` can hold (a number such as 1e999) is kept as its source text.
fn read_item(item: &RawValue) -> Value {
    json::parse(item.get()).unwrap_or_else(|_| {
        #[derive(Deserialize)]
        struct Named {
            name: Option<String>,
        }
        let name = json::parse::<Named>(item.get()).ok().and_then(|named| named.name);
        serde_json::json!({ "name": name, "rawJson": item.get() })
    })
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surface {
    pub server_info: Value,
    pub capabilities: Value,
    pub instructions: Value,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
    pub tools: Vec<Value>,
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
    pub prompts: Vec<Value>,
}

/// The counts that ratings and lists need, so that they never load a surface.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub tools: u32,
    /// Tools with a real description.
    pub described: u32,
    /// Tools that declare `readOnlyHint` or `destructiveHint`.
    pub hinted: u32,
    /// Resources and resource templates.
    pub resources: u32,
    pub prompts: u32,
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.tools + self.resources + self.prompts == 0
    }
}

impl Surface {
    pub fn tally(&self) -> Tally {
        let tools_where = |test: fn(&Value) -> bool| self.tools.iter().filter(|tool| test(tool)).count() as u32;
        Tally {
            tools: self.tools.len() as u32,
            described: tools_where(|tool| text::is_real_description(field(tool, "description"), field(tool, "name"))),
            hinted: tools_where(|tool| {
                let hints = &tool["annotations"];
                hints["readOnlyHint"].is_boolean() || hints["destructiveHint"].is_boolean()
            }),
            resources: (self.resources.len() + self.resource_templates.len()) as u32,
            prompts: self.prompts.len() as u32,
        }
    }

    pub fn list(&self, list: List) -> &[Value] {
        [&self.tools, &self.resources, &self.resource_templates, &self.prompts][list as usize]
    }

    pub fn list_mut(&mut self, list: List) -> &mut Vec<Value> {
        match list {
            List::Tools => &mut self.tools,
            List::Resources => &mut self.resources,
            List::ResourceTemplates => &mut self.resource_templates,
            List::Prompts => &mut self.prompts,
        }
    }

    /// Every item of its lists, and every field of its handshake.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let rest = [&self.server_info, &self.capabilities, &self.instructions];
        List::ALL.iter().flat_map(|list| self.list(*list)).chain(rest).chain(self.extra.values())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let lists = [&mut self.tools, &mut self.resources, &mut self.resource_templates, &mut self.prompts];
        let rest = [&mut self.server_info, &mut self.capabilities, &mut self.instructions];
        lists.into_iter().flatten().chain(rest).chain(self.extra.values_mut())
    }

    /// Masks `secrets` wherever the server repeated them.
    pub fn scrub(&mut self, secrets: &Secrets) {
        self.values_mut().for_each(|value| secrets.scrub_json(value));
    }

    /// A copy with its items, keys and sets in the order of [`Self::canonical`].
    pub fn in_canonical_order(&self) -> Self {
        json::parse(&String::from_utf8_lossy(&self.canonical())).unwrap_or_else(|_| self.clone())
    }

    /// The bytes that a surface is stored and hashed as: RFC 8785, with every order that carries no
    /// meaning removed.
    pub fn canonical(&self) -> Vec<u8> {
        canonical::of(self)
    }
}

/// The hash of one tool in canonical form.
pub fn definition_hash(tool: &Value) -> Digest {
    Digest::of(canonical::of_tool(tool))
}

/// The text at `key` of an item, or nothing if it is missing or not a string.
pub fn field<'a>(item: &'a Value, key: &str) -> &'a str {
    item[key].as_str().unwrap_or_default()
}
