"""Reaching some equilibrium by no-regret dynamics: as published (`named`), or as fast as can be (`default`)."""
