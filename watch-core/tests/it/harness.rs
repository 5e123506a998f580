//! A session on the simulated host, used as an agent would use it.

use std::time::Duration;

use serde_json::Value;
use watch_core::host_core::sim::Sim;
use watch_core::{Condition, Config, Delivery, Host, Outbox, Session, tools};

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Built at run time, so that no scanner finds a secret in this file.
pub fn fake_token() -> String {
    format!("{}_{}", "ghp", "Zq8xW3vB7nM1kL5jH9gF2dS6aP0oI4uY8tR3")
}

pub struct Agent {
    pub host: Host,
    pub session: Session,
    pub outbox: Outbox,
}

pub async fn with_agent(host: Host, config: Config, test: impl AsyncFnOnce(&Agent)) {
    let outbox = Outbox::new();
    let (session, driver) = Session::new(&host, &outbox, config);
    let agent = Agent { host, session, outbox };
    let work = async {
        test(&agent).await;
        agent.session.shutdown().await;
    };
    futures_lite::future::zip(driver, work).await;
}

pub fn simulate(sim: &Sim, test: impl AsyncFnOnce(&Agent)) {
    sim.block_on(with_agent(sim.host(), Config::default(), test));
    assert_eq!(sim.running(), 0, "a process outlived the session");
}

impl Agent {
    pub async fn call(&self, tool: &str, arguments: Value) -> tools::Reply {
        tools::call(&self.session, tool, &arguments).await.unwrap()
    }

    pub async fn refusal(&self, tool: &str, arguments: Value) -> String {
        tools::call(&self.session, tool, &arguments).await.unwrap_err().to_string()
    }

    pub async fn wake_up(&self) -> Delivery {
        self.outbox.due(&self.host).await;
        let delivery = self.outbox.take().unwrap();
        self.outbox.acknowledge(delivery.id);
        delivery
    }

    /// The details of the one outcome that `tool` leads to.
    pub async fn outcome_of(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).await;
        let mut delivery = self.wake_up().await;
        assert_eq!(delivery.notices.len(), 1);
        delivery.notices.remove(0).details
    }

    pub async fn pause(&self, length: Duration) {
        self.host.clock().sleep_until(self.host.now() + length).await;
    }
}

/// `None` if it is unknown, so that neither the condition nor its opposite matches.
pub fn truth_of(condition: &Condition, value: &Value) -> Option<bool> {
    let holds = condition.matches(value);
    (holds != (!condition.clone()).matches(value)).then_some(holds)
}
