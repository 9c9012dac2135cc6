# frozen_string_literal: true

require_relative '../../puppet_x/pecdm'

# Finds one target among those that came with the apply block.
Puppet::Functions.create_function(:get_target) do
  dispatch(:get_target) { param 'Boltlib::TargetSpec', :spec }

  def get_target(spec)
    found = PuppetX::Pecdm.find_targets(spec)
    raise ArgumentError, "get_target was given #{found.size} targets, not one" unless found.size == 1

    found.first
  end
end
