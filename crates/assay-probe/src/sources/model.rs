//! Asking a model about tools, through any endpoint that speaks OpenAI's chat completions.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use assay_core::{
    quality::{Marks, model},
    redact::Secrets,
    surface::definition_hash,
    text::one_line,
};
use futures::{StreamExt, stream::BoxStream};
use serde_json::{Value, json};
use url::Url;

use super::{
    Trouble,
    service::{JSON, Response, Service},
};
use crate::net::{Net, Request};

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// After this many tools in a row without a usable answer, the rest of the budget is kept.
const MOST_FAILURES_IN_A_ROW: u32 = 5;
const MOST_REPLY_TOKENS: u32 = 2000;

#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The address before `/chat/completions`.
    pub url: Url,
    pub name: String,
    pub key: Option<String>,
    pub concurrency: usize,
    /// For one request.
    pub timeout: Duration,
    /// Requests, retries included.
    pub budget: u64,
    /// Whether an instance sends it the tools of private servers.
    pub sees_private: bool,
}

impl Config {
    pub fn new(mut url: Url, name: &str) -> Self {
        if let Some(base) = url.path().trim_end_matches('/').strip_suffix("/chat/completions").map(str::to_owned) {
            url.set_path(&base);
        }
        let timeout = Duration::from_secs(120);
        Self { url, name: name.to_owned(), key: None, concurrency: 4, timeout, budget: 500, sees_private: false }
    }
}

/// How a run of questions has gone so far.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Progress {
    pub requests: u64,
    /// Why a tool was last left pending.
    pub problem: Option<String>,
    /// Whether nothing more is asked in this run.
    pub has_stopped: bool,
    failures_in_a_row: u32,
    /// Whether the endpoint refuses a reply schema, a temperature or a token limit.
    wants_plain_requests: bool,
}

impl Progress {
    /// Whether it stopped for the answers that it got, and not for want of any.
    pub fn is_answering_nonsense(&self) -> bool {
        self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW
    }
}

/// One run of questions, under one budget.
pub struct Model<'a> {
    config: &'a Config,
    service: Service,
    budget: u64,
    progress: Mutex<Progress>,
}

enum Failure {
    /// No other question would fare better.
    Final(String),
    Passing(String, Option<Duration>),
    Refused(String),
    Nonsense(String),
}

impl<'a> Model<'a> {
    /// `spent` is how much of the budget is already used.
    pub fn new(net: &Net, config: &'a Config, spent: u64) -> Self {
        let service = Service::new(net, &config.url, config.key.as_deref()).with_timeout(config.timeout);
        Self { config, service, budget: config.budget.saturating_sub(spent), progress: Mutex::default() }
    }

    pub fn progress(&self) -> Progress {
        self.state().clone()
    }

    fn state(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().expect("no panics under this lock")
    }

    /// Asks about the `most` first distinct tools without marks in `known`, and yields each index with any marks.
    pub fn judge<'b>(
        &'b self,
        tools: &'b [Value],
        known: &[Option<Marks>],
        most: usize,
    ) -> BoxStream<'b, (usize, Option<Marks>)> {
        // In the order of their hashes, a block of alike tools that get no answer does not end the run.
        let wanted = (0..tools.len()).filter(|index| known[*index].is_none() && model::is_needed_for(&tools[*index]));
        let wanted: BTreeMap<_, _> = wanted.map(|index| (definition_hash(&tools[index]), index)).collect();
        let open = futures::stream::iter(wanted.into_values().take(most))
            .take_while(|_| std::future::ready(!self.state().has_stopped));
        open.map(move |index| async move { (index, self.marks(tools, index).await) })
            .buffer_unordered(self.config.concurrency)
            .boxed()
    }

    async fn marks(&self, tools: &[Value], index: usize) -> Option<Marks> {
        let mut messages = vec![
            json!({ "role": "system", "content": model::instructions() }),
            json!({ "role": "user", "content": model::question(tools, index) }),
        ];
        let mut is_plain = self.state().wants_plain_requests;
        for attempt in 1..=ATTEMPTS {
            self.take_from_budget()?;
            let answer = self.ask(&messages, (!is_plain).then(model::reply_schema)).await;
            let read = |reply: &String| model::read_reply(reply, &tools[index]).map_err(Failure::Nonsense);
            let is_last = attempt == ATTEMPTS;
            match answer.and_then(|reply| read(&reply)) {
                Ok(marks) => {
                    let mut state = self.state();
                    (state.failures_in_a_row, state.wants_plain_requests) = (0, is_plain);
                    return Some(marks);
                }
                Err(Failure::Passing(_, wait)) if !is_last && wait.is_none_or(|wait| wait <= LONGEST_PAUSE) => {
                    tokio::time::sleep(wait.unwrap_or(FIRST_PAUSE * attempt * attempt)).await;
                }
                Err(Failure::Refused(_)) if !is_last && !is_plain => is_plain = true,
                Err(Failure::Nonsense(why)) if !is_last => {
                    // The same question would get the same answer.
                    messages[0]["content"] =
                        format!("{}\nYour last answer was refused: {why}.", model::instructions()).into();
                }
                Err(Failure::Final(why) | Failure::Passing(why, _)) => return self.give_up(why, true),
                Err(Failure::Refused(why)) => return self.give_up(why, false),
                Err(Failure::Nonsense(why)) => return self.give_up(format!("its answer cannot be used: {why}"), false),
            }
        }
        None
    }

    /// One answer to one question, which is to fit `schema`. The error says why there is none.
    pub async fn answer(&self, instructions: &str, question: &str, schema: Value) -> Result<String, String> {
        let messages =
            [json!({ "role": "system", "content": instructions }), json!({ "role": "user", "content": question })];
        let mut complaint = String::new();
        for schema in [Some(schema), None] {
            self.take_from_budget().ok_or_else(|| self.progress().problem.unwrap_or_default())?;
            match self.ask(&messages, schema).await {
                Ok(answer) => return Ok(answer),
                Err(Failure::Refused(why)) => complaint = why,
                Err(Failure::Final(why) | Failure::Passing(why, _) | Failure::Nonsense(why)) => return Err(why),
            }
        }
        Err(complaint)
    }

    fn take_from_budget(&self) -> Option<()> {
        let mut state = self.state();
        if !state.has_stopped && state.requests >= self.budget {
            state.problem = Some(format!("the budget of {} requests is spent (--model-budget)", self.config.budget));
            state.has_stopped = true;
        }
        (!state.has_stopped).then(|| state.requests += 1)
    }

    fn give_up(&self, why: String, is_final: bool) -> Option<Marks> {
        let mut state = self.state();
        state.failures_in_a_row += u32::from(!is_final);
        state.has_stopped |= is_final || state.is_answering_nonsense();
        state.problem = Some(why);
        None
    }

    async fn ask(&self, messages: &[Value], schema: Option<Value>) -> Result<String, Failure> {
        let mut body = json!({ "model": self.config.name, "messages": messages });
        if let Some(schema) = schema {
            let schema = json!({ "name": "marks", "strict": true, "schema": schema });
            body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
            (body["temperature"], body["max_tokens"]) = (0.into(), MOST_REPLY_TOKENS.into());
        }
        let url = self.service.url(["chat", "completions"]);
        // The endpoint is the user's own, so its concurrency is a setting and not our manners towards strangers.
        let request = Request::post_json(url.clone(), JSON, body.to_string()).urgent();
        let response = self.service.send(&url, request).await.map_err(|trouble| match trouble {
            Trouble::Offline => Failure::Final(trouble.to_string()),
            Trouble::Throttled(wait) => Failure::Passing(trouble.to_string(), Some(wait)),
            _ => Failure::Passing(trouble.to_string(), None),
        })?;
        let status = response.status;
        match status.as_u16() {
            200 => {
                let content = response
                    .json::<Value>()
                    .ok()
                    .map(|mut reply| reply.pointer_mut("/choices/0/message/content").map(Value::take));
                match content.flatten() {
                    Some(Value::String(content)) => Ok(content),
                    _ => Err(Failure::Nonsense("it is not a chat completion".to_owned())),
                }
            }
            // The body of these can repeat a part of the key.
            401 | 403 => Err(Failure::Final(format!("it answered HTTP {status}; check --model-key"))),
            400 | 413 | 422 => Err(Failure::Refused(self.complaint(&response))),
            408 | 409 | 429 | 500.. => Err(Failure::Passing(self.complaint(&response), response.retry_after)),
            _ => Err(Failure::Final(format!("{}; check --model-url and --model", self.complaint(&response)))),
        }
    }

    fn complaint(&self, response: &Response) -> String {
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let said = body["error"]["message"].as_str().or(body["error"].as_str()).map(|message| {
            let (mut secrets, mut message) = (Secrets::default(), message.to_owned());
            secrets.consider("key", self.config.key.as_deref().unwrap_or_default());
            secrets.consider_url(&self.config.url);
            secrets.scrub(&mut message);
            format!(": {}", one_line(&message, 200))
        });
        format!("it answered HTTP {}{}", response.status, said.unwrap_or_default())
    }
}
