# frozen_string_literal: true

# Reads the shell's facts on one line, and then Facter's. Six fields keep the shell's
# values, so that a plan which compares them gets the same answer with Facter and without.
require 'json'

own, all = $stdin.read.force_encoding(Encoding::UTF_8).scrub.split("\n", 2).map { |text| JSON.parse(text) }
kept = own.fetch('os')
os = kept.merge(all.fetch('os', {})).merge(kept.slice('name', 'family', 'release'))
os['distro'] = os['distro'].merge(kept['distro'].slice('codename'))
puts JSON.generate(own.merge(all).merge('os' => os))
