# frozen_string_literal: true

require 'puppet/indirector/node/plain'
require_relative '../../../puppet_x/pecdm'

# Gives Puppet the node that an apply block runs as: the target's name, and its facts over Facter's.
class Puppet::Node::Pecdm < Puppet::Node::Plain
  desc 'The target of an apply block.'

  # A resource's own 'noop => false' outranks --noop, and would have a check change the machine.
  module OnlyLooking
    def noop?
      super || (Puppet[:noop] && (catalog.nil? || catalog.host_config?))
    end
  end

  def find(request)
    sent = PuppetX::Pecdm.sent
    found = super
    report_facts(found.facts.values) if sent['only_facts']

    Puppet::Type.prepend(OnlyLooking)
    # Bolt resolves deferred values before it applies anything. Early releases of Puppet 7 lack the setting.
    Puppet[:preprocess_deferred] = true if Puppet.settings.include?(:preprocess_deferred)
    Puppet.push_context(trusted_information: Puppet::Context::TrustedInformation.new('local', sent['name'], {}))
    facts = Puppet::Node::Facts.new(sent['name'], deep_merge(found.facts.values, PuppetX::Pecdm.facts))
    Puppet::Node.new(sent['name'], environment: request.environment, facts: facts, parameters: facts.values.dup)
  end

  private

  def report_facts(facts)
    # They are gathered with --noop, which the run that they are meant for need not have.
    File.write(Puppet[:lastrunreport], JSON.generate(facts.reject { |name, _| name == 'clientnoop' }))
    exit(0)
  end

  def deep_merge(under, over)
    under.merge(over) { |_, low, high| low.is_a?(Hash) && high.is_a?(Hash) ? deep_merge(low, high) : high }
  end
end
