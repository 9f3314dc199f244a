//! Animation in SVG's own elements, which play without a script, also inside an `img`.
//!
//! The attributes that are animated hold their final values, so a viewer that plays nothing shows
//! the finished figure.

use maud::{Markup, html};

use super::scene::{Animation, Motion, Primitive, Scene};
use super::svg::SvgWriter;

/// The length of one loop. The key times are the shares of a loop at which the motion starts, the
/// motion ends, and the pause ends.
const DURATION: &str = "12s";
const KEY_TIMES: &str = "0;0.8;1";
/// A mark at the end of the area reaches this many pixels beyond it.
const OVERHANG: f64 = 6.0;

impl SvgWriter<'_> {
    /// Writes the primitives of `scene`, and wraps the animated ones in their animation.
    pub fn elements(&self, scene: &Scene) -> Markup {
        let all = |run: &[Primitive]| html! { @for it in run { "\n" (self.element(it)) } };
        let mut next = 0;
        html! {
            @for (index, animation) in scene.animations.iter().enumerate() {
                @let start = std::mem::replace(&mut next, animation.primitives.end);
                (all(&scene.primitives[start..animation.primitives.start]))
                (animated(self, animation, index, all(&scene.primitives[animation.primitives.clone()])))
            }
            (all(&scene.primitives[next..]))
        }
    }
}

fn animated(writer: &SvgWriter, animation: &Animation, index: usize, content: Markup) -> Markup {
    let (&Animation { area, motion, .. }, px) = (animation, |length| writer.px(length));
    let (id, distance) = (format!("motion-{index}"), px(area.width()).round());
    let margin = if matches!(motion, Motion::Reveal) { px(OVERHANG).round() } else { 0.0 };
    let width = distance + 2.0 * margin;
    html! {
        clipPath id=(id) {
            rect x=(px(area.left).round() - margin) y=(px(area.top)) width=(width)
                height=(px(area.bottom - area.top)) {
                @if let Motion::Reveal = motion {
                    animate attributeName="width" values={ (margin) ";" (distance + margin) ";" (width) }
                        keyTimes=(KEY_TIMES) dur=(DURATION) repeatCount="indefinite" {}
                }
            }
        }
        g clip-path={ "url(#" (id) ")" } {
            @match motion {
                Motion::Reveal => (content),
                Motion::Appear => g {
                    animate attributeName="opacity" values="0;1;1" calcMode="discrete"
                        keyTimes=(KEY_TIMES) dur=(DURATION) repeatCount="indefinite" {}
                    (content)
                },
                Motion::Slide => g opacity="0" {
                    animate attributeName="opacity" values="1;0;0" calcMode="discrete"
                        keyTimes=(KEY_TIMES) dur=(DURATION) repeatCount="indefinite" {}
                    animateTransform attributeName="transform" type="translate"
                        values={ "0;" (distance) ";" (distance) }
                        keyTimes=(KEY_TIMES) dur=(DURATION) repeatCount="indefinite" {}
                    (content)
                },
            }
        }
    }
}
