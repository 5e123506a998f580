//! The pure supervisor, under a host whose events overlap, repeat and go missing.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use supervisor_core::{
    Caller, Config, Effect, Engine, Event, Message, Outcome, Redacted, Role, Supervisor, Topic,
    WaitId,
};

/// What becomes of a message that the host is given.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Arrives,
    Vanishes,
    HostIsBusy,
}

#[derive(Clone, Debug)]
struct Step {
    after: Duration,
    event: Event,
    fate: Fate,
}

fn wait(number: u8) -> WaitId {
    WaitId(Engine::Watch, format!("w{number}"))
}

fn events() -> impl Strategy<Value = Event> {
    let repair = Message {
        text: Redacted::literal("mend it"),
        topic: Topic::Repair { check: Some("test".into()), attempt: 1 },
        at: SystemTime::UNIX_EPOCH,
    };
    let plain =
        [Event::Prompt, Event::Working, Event::Stopped, Event::Finishing, Event::Tick, Event::Tick];
    let began = |id: u8| Event::CallBegan {
        id: id.to_string(),
        role: Role::Shell { command: "make".into(), timeout: None },
        caller: Caller::Model,
        can_watch: true,
    };
    let posted = |n: u8| {
        Event::Posted(Outcome::new(n.to_string(), Some(wait(n)), Redacted::literal("ended")))
    };
    prop_oneof![
        6 => prop::sample::select(plain.to_vec()),
        2 => any::<bool>().prop_map(|aborted| Event::Settled { aborted }),
        1 => (0..3u8).prop_map(began),
        1 => (0..3u8).prop_map(|id| Event::CallEnded { id: id.to_string(), succeeded: true }),
        1 => prop::collection::vec(0..8u8, 0..3).prop_map(|ids| Event::Waiting(ids.into_iter().map(|id| (wait(id), true)).collect())),
        3 => (0..8u8).prop_map(posted),
        1 => any::<(bool, bool)>().prop_map(move |(fails, is_put_off)| Event::Judged { message: fails.then(|| repair.clone()), is_put_off }),
    ]
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let fates = prop::sample::select(vec![Fate::Arrives, Fate::Vanishes, Fate::HostIsBusy]);
    let step = (0..4000u64, events(), fates);
    prop::collection::vec(
        step.prop_map(|(ms, event, fate)| Step { after: Duration::from_millis(ms), event, fate }),
        0..60,
    )
}

struct Host {
    supervisor: Supervisor,
    config: Config,
    reloads: bool,
    now: SystemTime,
    effects: Vec<Effect>,
    deliveries: BTreeSet<String>,
    /// The outcomes in the conversation.
    read: Vec<String>,
}

impl Host {
    fn after(steps: &[Step], reloads: bool) -> Self {
        let mut config = Config::default();
        config.wakes = true;
        let (effects, deliveries, read) = Default::default();
        let supervisor = Supervisor::new(config.clone());
        let mut host = Self {
            supervisor,
            config,
            reloads,
            now: SystemTime::UNIX_EPOCH,
            effects,
            deliveries,
            read,
        };
        let calm = |event| Step { after: Duration::from_secs(60), event, fate: Fate::Arrives };
        let end =
            [Event::Settled { aborted: false }, Event::Tick, Event::Tick, Event::Tick].map(calm);
        for Step { after, event, fate } in steps.iter().cloned().chain(end) {
            host.now += after;
            if matches!(event, Event::Finishing | Event::Settled { .. }) {
                for delivery in host.supervisor.unconfirmed() {
                    let has_it = host.deliveries.contains(&delivery);
                    host.send(
                        if has_it { Event::Received(delivery) } else { Event::Lost(delivery) },
                        fate,
                    );
                }
            }
            host.send(event, fate);
        }
        host
    }

    fn send(&mut self, event: Event, fate: Fate) {
        if self.reloads {
            let stored = self.supervisor.save().to_string().parse().unwrap();
            self.supervisor = Supervisor::load(&stored, self.config.clone()).unwrap();
        }
        for effect in self.supervisor.handle(self.now, event) {
            self.effects.push(effect.clone());
            match (effect, fate) {
                (Effect::Deliver { message, .. }, Fate::HostIsBusy) => {
                    self.send(Event::Refused(message), fate)
                }
                (Effect::Deliver { message, .. } | Effect::Tell(message), Fate::Arrives) => {
                    if let Topic::Outcomes { delivery, outcomes } = message.topic {
                        self.deliveries.insert(delivery);
                        self.read.extend(outcomes.into_iter().map(|outcome| outcome.id));
                    }
                }
                _ => {}
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn each_outcome_arrives_exactly_once(steps in steps()) {
        let id = |step: &Step| if let Event::Posted(outcome) = &step.event { Some(outcome.id.clone()) } else { None };
        let posted: BTreeSet<_> = steps.iter().filter_map(id).collect();
        let mut read = Host::after(&steps, false).read;
        read.sort();
        prop_assert_eq!(read, Vec::from_iter(posted));
    }

    #[test]
    fn saving_and_loading_between_every_two_events_changes_nothing(steps in steps()) {
        prop_assert_eq!(Host::after(&steps, true).effects, Host::after(&steps, false).effects);
    }
}
